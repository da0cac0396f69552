import { expect } from '@playwright/test';
import { spawn, type ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export async function freePort() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), 'close');
  return port;
}

/** A real `freshet serve` with a folder of its own. */
export class Server {
  readonly token = randomUUID();
  readonly folder: string;
  readonly dags: string;
  url = '';
  private child?: ChildProcess;
  private runner?: ChildProcess;

  /** `flags` are more for `freshet serve`. */
  constructor(
    private readonly flags: Record<string, string> = {},
    name = 'server',
  ) {
    this.folder = mkdtempSync(join(tmpdir(), `freshet-${name}-`));
    this.dags = join(this.folder, 'dags');
  }

  /** Starts it, by default at the address that it had before. */
  async start(url = this.url) {
    this.url = url || `http://127.0.0.1:${await freePort()}`;
    mkdirSync(this.dags, { recursive: true });
    const flags = {
      listen: new URL(this.url).host,
      data: join(this.folder, 'data'),
      dags: this.dags,
      'admin-token': this.token,
      drain: '100ms',
      'log-level': 'error',
      ...this.flags,
    };
    this.child = spawn(process.env.FRESHET_BIN!, ['serve', ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)], {
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let log = '';
    this.child.stderr?.on('data', (text) => (log += text));
    await expect
      .poll(
        () =>
          fetch(`${this.url}/healthz`).then(
            ({ status }) => status,
            () => log,
          ),
        { intervals: [50] },
      )
      .toBe(200);
  }

  async stop() {
    if (this.child?.exitCode === null && this.child.kill()) await once(this.child, 'exit');
  }

  /** Starts a runner in a process of its own, which lasts through restarts of the server. */
  async addRunner() {
    const env = { ...process.env, FRESHET_TOKEN: await this.issueToken('{ role: RUNNER }') };
    this.runner = spawn(process.env.FRESHET_BIN!, ['runner', `--server=${this.url}`, '--name=remote', '--drain=100ms'], {
      env,
      stdio: 'ignore',
    });
    await expect.poll(() => this.ask('{ runners { name } }')).toEqual({ runners: [{ name: 'remote' }] });
  }

  async issueToken(grant: string) {
    return (await this.ask<{ made: { secret: string } }>(`mutation { made: createToken(name: "test", grants: [${grant}]) { secret } }`))
      .made.secret;
  }

  async remove() {
    if (this.runner?.exitCode === null && this.runner.kill()) await once(this.runner, 'exit');
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  async ask<Data>(query: string, variables = {}): Promise<Data> {
    const headers = { 'Content-Type': 'application/json', Authorization: `Bearer ${this.token}` };
    const { data, errors } = await (
      await fetch(`${this.url}/graphql`, { method: 'POST', headers, body: JSON.stringify({ query, variables }) })
    ).json();
    if (errors) throw new Error(`${query}: ${errors[0].message}`);
    return data;
  }

  /** Registers DAG documents. */
  apply(...dags: object[]) {
    return this.ask('mutation($source: String!) { applyDags(source: $source) { warnings { code } } }', { source: JSON.stringify(dags) });
  }

  async trigger(dag: string, variables: { date?: string; conf?: object } = {}) {
    const query =
      'mutation($dag: String!, $date: Time, $conf: JSON) { run: triggerDag(dag: $dag, logicalDate: $date, conf: $conf) { id } }';
    return (await this.ask<{ run: { id: string } }>(query, { dag, ...variables })).run.id;
  }

  /** A DAG's runs, newest first. */
  async runs(dag: string) {
    type Answer = { dag: { recentRuns: { id: string; state: string; conf: unknown }[] } | null };
    return (
      (await this.ask<Answer>('query($dag: String!) { dag(name: $dag) { recentRuns(count: 100) { id state conf } } }', { dag })).dag
        ?.recentRuns ?? []
    );
  }

  /** Waits until a number of a DAG's runs are in a state. */
  async reach(dag: string, state: string, count = 1) {
    const counted = async () => (await this.runs(dag)).filter((run) => run.state === state).length;
    await expect
      .poll(counted, { message: `${count} ${state} runs of ${dag}`, intervals: [100], timeout: 240_000 })
      .toBeGreaterThanOrEqual(count);
  }

  async instance(run: string, task: string) {
    const query = 'query($run: ID!, $task: String!) { node(id: $run) { ... on DagRun { instancesOf(task: $task) { id state } } } }';
    return (await this.ask<{ node: { instancesOf: { id: string; state: string }[] } }>(query, { run, task })).node.instancesOf[0]!;
  }
}
