import { createHash, generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export const CLIENT_ID = 'freshet';

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** An OpenID Connect provider that vouches for any address that is typed into its form. */
export async function startProvider() {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const granted = new Map<string | null, { asked: URLSearchParams; email: string | null }>();

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams: asked } = new URL(request.url!, issuer);
    const form = new URLSearchParams(await text(request));
    const json = (body: object, status = 200) =>
      response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
    switch (`${request.method} ${pathname}`) {
      case 'GET /.well-known/openid-configuration':
        return json({ issuer, authorization_endpoint: `${issuer}/login`, token_endpoint: `${issuer}/token`, jwks_uri: `${issuer}/keys` });
      case 'GET /keys':
        return json({ keys: [publicKey.export({ format: 'jwk' })] });
      case 'GET /login':
        return response
          .writeHead(200, { 'Content-Type': 'text/html' })
          .end('<form method="post"><input name="email" aria-label="Email"><button>Allow</button><button name="deny">Deny</button></form>');
      case 'POST /login': {
        const code = randomUUID();
        granted.set(code, { asked, email: form.get('email') });
        const outcome = new URLSearchParams(form.has('deny') ? { error: 'access_denied' } : { code });
        outcome.set('state', asked.get('state')!);
        return response.writeHead(303, { Location: `${asked.get('redirect_uri')}?${outcome}` }).end();
      }
      case 'POST /token': {
        const grant = granted.get(form.get('code'));
        const challenge = createHash('sha256')
          .update(form.get('code_verifier') ?? '')
          .digest('base64url');
        if (grant?.asked.get('code_challenge') !== challenge) return json({ error: 'invalid_grant' }, 400);
        const { email } = grant;
        const exp = Math.floor(Date.now() / 1000) + 600;
        const claims = { iss: issuer, aud: CLIENT_ID, sub: email, email, email_verified: true, nonce: grant.asked.get('nonce'), exp };
        const signed = `${encode({ alg: 'RS256' })}.${encode(claims)}`;
        const signature = sign('sha256', Buffer.from(signed), privateKey).toString('base64url');
        return json({ access_token: randomUUID(), token_type: 'Bearer', id_token: `${signed}.${signature}` });
      }
      default:
        return json({}, 404);
    }
  }

  const listener = createServer(answer).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  // To a browser, localhost is another site than 127.0.0.1, so it holds back the cookies that it would for a real provider.
  const issuer = `http://localhost:${(listener.address() as AddressInfo).port}`;
  return { issuer, stop: () => listener.close().closeAllConnections() };
}
