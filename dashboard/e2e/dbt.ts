import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Server } from './server';

/** The dbt program, with an adapter for SQLite. Only CI insists on one. */
export const dbt = process.env.FRESHET_TEST_DBT;

/** Builds the project of the dbt example, with one more model that fails. It returns the addresses of its views, as `seed` does. */
export async function seedDbt(server: Server): Promise<Record<string, [path: string, text: string]>> {
  const folder = join(server.folder, 'dbt_shop');
  cpSync(join(import.meta.dirname, '../../examples/dbt_shop'), folder, { recursive: true });
  writeFileSync(join(folder, 'shop/models/refunds.sql'), "{{ config(materialized='table') }} select refunded from {{ ref('orders') }}");
  const env = { TMPDIR: server.folder, DO_NOT_TRACK: '1' };
  await server.apply({
    name: 'shop_models',
    default_args: { env },
    tasks: [
      { name: 'load', python: `${folder}/steps.py:load` },
      { name: 'transform', upstream: ['load'], dbt: { project: join(folder, 'shop'), namespace: 'sqlite://shop', executable: dbt } },
    ],
  });
  const run = await server.trigger('shop_models');
  await server.reach('shop_models', 'FAILED');
  const task = (await server.instance(run, 'transform')).id;
  return {
    models: [`/dags/shop_models?run=${run}&task=transform&tab=models`, 'no such column'],
    model: [`/tasks/${task}?tab=models&model=model.shop.revenue`, 'Compiled SQL'],
    'dbt-checks': [`/tasks/${task}?tab=checks`, 'unique_orders_id'],
    'dbt-dataset': ['/datasets/view?uri=sqlite://shop/shop.main.revenue', 'The sum of its orders.'],
  };
}
