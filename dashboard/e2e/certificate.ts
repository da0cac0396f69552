import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The files with which tests serve HTTPS on this machine. */
export const tlsFiles = () => ({ cert: process.env.SSL_CERT_FILE!, key: `${process.env.SSL_CERT_FILE}.key` });

/** Makes them, and has the tests' workers and the servers that they start trust the certificate. */
export default function certify() {
  const folder = mkdtempSync(join(tmpdir(), 'freshet-tls-'));
  process.env.SSL_CERT_FILE = process.env.NODE_EXTRA_CA_CERTS = join(folder, 'localhost.pem');
  const { cert, key } = tlsFiles();
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-out', cert, '-keyout', key], { stdio: 'pipe' });
  return () => rmSync(folder, { recursive: true });
}
