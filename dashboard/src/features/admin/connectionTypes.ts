export type Part = 'host' | 'port' | 'login' | 'password' | 'schema';

export interface Extra {
  key: string;
  label: string;
  options?: string[];
  /** For a key that runs over several lines. */
  lines?: boolean;
  secret?: boolean;
}

interface ConnectionType {
  /** The parts that it uses, with their labels. */
  parts: Partial<Record<Part, string>>;
  port?: number;
  extras: Extra[];
}

const SERVER = { host: 'Host', port: 'Port', login: 'Login', password: 'Password' };
const DATABASE = { ...SERVER, schema: 'Database' };
const VERIFY = { key: 'verify', label: 'Check the certificate (true, false or a file)' };

const mysql: ConnectionType = {
  parts: DATABASE,
  port: 3306,
  extras: [{ key: 'ssl_mode', label: 'TLS mode', options: ['DISABLED', 'PREFERRED', 'REQUIRED', 'VERIFY_CA', 'VERIFY_IDENTITY'] }],
};
const http = {
  parts: { ...SERVER, schema: 'Protocol or base path' },
  extras: [{ key: 'Authorization', label: 'Authorization header', secret: true }, VERIFY],
};
const smtp = {
  parts: SERVER,
  extras: [
    { key: 'from_email', label: 'Sender' },
    { key: 'disable_tls', label: 'Send unencrypted', options: ['true', 'false'] },
  ],
};
const sftp: ConnectionType = {
  parts: SERVER,
  port: 22,
  extras: [
    { key: 'host_key', label: "The server's public key" },
    { key: 'private_key', label: 'Private key', lines: true },
  ],
};

/** The types that Freshet's own actions use. Any other, such as one of an Airflow provider, gets every part. */
export const CONNECTION_TYPES = new Map<string, ConnectionType>(
  Object.entries({
    postgres: {
      parts: DATABASE,
      port: 5432,
      extras: [
        { key: 'sslmode', label: 'TLS mode', options: ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] },
        { key: 'sslrootcert', label: 'File of trusted certificates' },
      ],
    },
    mysql,
    mariadb: mysql,
    sqlite: { parts: { host: 'File' }, extras: [{ key: 'mode', label: 'Mode', options: ['ro', 'rw', 'rwc'] }] },
    http: { ...http, port: 80 },
    https: { ...http, port: 443 },
    smtp: { ...smtp, port: 587 },
    smtps: { ...smtp, port: 465 },
    sftp,
    ssh: sftp,
    aws: {
      parts: { login: 'Access key ID', password: 'Secret access key' },
      extras: [
        { key: 'region_name', label: 'Region' },
        { key: 'endpoint_url', label: 'Endpoint URL' },
        { key: 'role_arn', label: 'Role to assume' },
      ],
    },
  }),
);

export const ANY_TYPE = { parts: { ...SERVER, schema: 'Database or scheme' }, extras: [] } satisfies ConnectionType;

export const typeNamed = (name: string): ConnectionType => CONNECTION_TYPES.get(name.trim()) ?? ANY_TYPE;
