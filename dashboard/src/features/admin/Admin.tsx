import { useParams as useRoute } from 'wouter';
import { useMe } from '@/app/session';
import { oneOf } from '@/lib/url';
import { Empty } from '@/ui/Loaded';
import { Page, Tabs } from '@/ui/Page';
import { Connections } from './Connections';
import { Groups } from './Groups';
import { Pools } from './Pools';
import { Roles } from './Roles';
import { Runners } from './Runners';
import { Tokens } from './Tokens';
import { Users } from './Users';
import { Variables } from './Variables';
import { Webhooks } from './Webhooks';

const LISTS = {
  connections: <Connections />,
  variables: <Variables />,
  pools: <Pools />,
  runners: <Runners />,
  users: <Users />,
  groups: <Groups />,
  roles: <Roles />,
  tokens: <Tokens />,
  webhooks: <Webhooks />,
};

export default function Admin() {
  const { canAdmin, canAuthor, canViewAll, canCreateTokens } = useMe();
  const allowed = {
    connections: canAuthor,
    variables: canAuthor,
    pools: true,
    runners: canViewAll,
    users: canAdmin,
    groups: canAdmin,
    roles: true,
    tokens: canAdmin || canCreateTokens,
    webhooks: canAdmin,
  };
  const ids = (Object.keys(LISTS) as (keyof typeof LISTS)[]).filter((id) => allowed[id]);
  const asked = useRoute().list ?? ids[0];
  const list = oneOf(asked, ids);
  return (
    <Page title="Admin" tabs={<Tabs label="Lists" ids={ids} current={list ?? ''} href={(id) => `/admin/${id}`} />}>
      <div className="fill">{list ? LISTS[list] : <Empty title="There is no such list, or you may not see it" />}</div>
    </Page>
  );
}
