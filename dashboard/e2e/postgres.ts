import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './server';

const DEBIAN = '/usr/lib/postgresql';

/** The folder of PostgreSQL's programs, if it is installed. */
export const postgresPrograms = [
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN) : []).map((version) => join(DEBIAN, version, 'bin')),
  ...(process.env.PATH ?? '').split(':'),
].find((folder) => existsSync(join(folder, 'initdb')));

const idOfNobody = (flag: string) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));

/** Starts a scratch PostgreSQL on loopback. */
export async function startPostgres() {
  if (!postgresPrograms) throw new Error('PostgreSQL is not installed');
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'freshet-pg-')), await freePort()];
  // PostgreSQL refuses to run as root.
  const owner = process.getuid?.() === 0 ? { uid: idOfNobody('-u'), gid: idOfNobody('-g') } : undefined;
  if (owner) chownSync(folder, owner.uid, owner.gid);
  const run = (program: string, ...flags: string[]) =>
    execFileSync(join(postgresPrograms!, program), ['-D', join(folder, 'data'), ...flags], {
      ...owner,
      cwd: folder,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  run('initdb', '--username=freshet', '--auth=trust', '--no-sync', '--encoding=UTF8', '--locale=C');
  run(
    'pg_ctl',
    'start',
    '--wait',
    '--log',
    join(folder, 'log'),
    '-o',
    `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`,
  );
  return {
    url: `postgres://freshet@127.0.0.1:${port}/postgres?sslmode=disable`,
    remove() {
      run('pg_ctl', 'stop', '--wait', '--mode=immediate');
      rmSync(folder, { recursive: true });
    },
  };
}
