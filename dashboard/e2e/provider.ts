import { createHash, generateKeyPairSync, randomUUID, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { tlsFiles } from './certificate';
import type { Person, Vendor } from './vendors';

export const CLIENT_ID = 'freshet';
export const CLIENT_SECRET = 'secret-of-the-client';

const encode = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** An OpenID Connect provider, over HTTPS, that vouches for whichever person is typed into its form as JSON. */
export async function startProvider(vendor: Vendor) {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  // By code and, once that is used, by the header that carries the access token.
  const granted = new Map<string | null | undefined, { asked: URLSearchParams } & ReturnType<Vendor['claims']>>();

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams: asked } = new URL(request.url!, issuer);
    const form = new URLSearchParams(await text(request));
    const scopes = asked.get('scope')?.split(' ') ?? [];
    const json = (body: object, status = 200) =>
      response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
    const back = (outcome: Record<string, string>) =>
      response
        .writeHead(303, { Location: `${asked.get('redirect_uri')}?${new URLSearchParams({ ...outcome, state: asked.get('state')! })}` })
        .end();
    switch (`${request.method} ${pathname.slice(vendor.path.length)}`) {
      case 'GET /.well-known/openid-configuration':
        return json({
          issuer,
          authorization_endpoint: `${issuer}/login`,
          token_endpoint: `${issuer}/token`,
          userinfo_endpoint: `${issuer}/userinfo`,
          jwks_uri: `${issuer}/keys`,
        });
      case 'GET /keys':
        return json({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'current', use: 'sig' }] });
      case 'GET /login': {
        const unknown = scopes.find((scope) => !['openid', 'email', 'profile', ...(vendor.scopes ?? [])].includes(scope));
        if (unknown) return back({ error: 'invalid_scope', error_description: `Invalid scopes: ${unknown}` });
        return response
          .writeHead(200, { 'Content-Type': 'text/html' })
          .end('<form method="post"><input name="who" aria-label="Person"><button>Allow</button><button name="deny">Deny</button></form>');
      }
      case 'POST /login': {
        if (form.has('deny')) return back({ error: 'access_denied' });
        const code = randomUUID();
        granted.set(code, { asked, ...vendor.claims(JSON.parse(form.get('who')!) as Person, scopes) });
        return back({ code });
      }
      case 'POST /token': {
        if (request.headers.authorization !== `Basic ${btoa(`${CLIENT_ID}:${CLIENT_SECRET}`)}`)
          return json({ error: 'invalid_client' }, 401);
        const grant = granted.get(form.get('code'));
        granted.delete(form.get('code'));
        const challenge = createHash('sha256')
          .update(form.get('code_verifier') ?? '')
          .digest('base64url');
        if (grant?.asked.get('code_challenge') !== challenge) return json({ error: 'invalid_grant' }, 400);
        const iat = Math.floor(Date.now() / 1000);
        const claims = {
          ...grant.token,
          iss: issuer,
          aud: CLIENT_ID,
          sub: grant.sub,
          nonce: grant.asked.get('nonce'),
          iat,
          exp: iat + 600,
        };
        const signed = `${encode({ alg: 'RS256', kid: 'current' })}.${encode(claims)}`;
        const signature = sign('sha256', Buffer.from(signed), privateKey).toString('base64url');
        const accessToken = randomUUID();
        granted.set(`Bearer ${accessToken}`, grant);
        return json({ access_token: accessToken, token_type: 'Bearer', id_token: `${signed}.${signature}` });
      }
      case 'GET /userinfo': {
        const grant = granted.get(request.headers.authorization);
        return grant ? json({ ...grant.info, sub: grant.sub }) : json({ error: 'invalid_token' }, 401);
      }
      default:
        return json({}, 404);
    }
  }

  const { cert, key } = tlsFiles();
  const listener = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, answer).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  // To a browser, localhost is another site than 127.0.0.1, so it holds back the cookies that it would for a real provider.
  const issuer = `https://localhost:${(listener.address() as AddressInfo).port}${vendor.path}`;
  return { issuer, stop: () => listener.close().closeAllConnections() };
}
