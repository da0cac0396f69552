import { useMutation, useQuery } from '@tanstack/react-query';
import { useEffect, type ReactNode } from 'react';
import { rooted } from '@/lib/root';
import { withParams } from '@/lib/url';
import { Field, formOf } from '@/ui/Form';
import { Problem } from '@/ui/Loaded';
import { checkCaller, openSession, signIn, signOut } from './session';

function Gate({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="gate">
      <title>{`${title} · Freshet`}</title>
      <div className="card stack">
        <img src={rooted('/icon.svg')} alt="" width={40} height={40} />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function SignIn({ problem }: { problem?: string }) {
  const methods = useQuery({
    queryKey: ['methods'],
    queryFn: async (): Promise<{ oidc: boolean }> => (await fetch(rooted('/auth/methods'))).json(),
  });
  const attempt = useMutation({ mutationFn: signIn });
  return (
    <Gate title="Sign in to Freshet">
      <Problem error={attempt.error ?? problem} />
      {methods.data?.oidc && (
        <a
          className="button primary"
          href={`${rooted('/auth/oidc/start')}${withParams('', { next: location.pathname + location.search })}`}
        >
          Continue with single sign-on
        </a>
      )}
      <form className="stack" onSubmit={(event) => attempt.mutate(formOf(event).text('token'))}>
        <Field label="Token" hint="An API token, or the admin token from the server's data folder.">
          <input name="token" type="password" autoComplete="off" required />
        </Field>
        <button className={methods.data?.oidc ? 'button' : 'button primary'} disabled={attempt.isPending}>
          Sign in
        </button>
      </form>
    </Gate>
  );
}

export function Unreachable({ problem }: { problem: string }) {
  return (
    <Gate title="Freshet is not answering">
      <Problem error={problem} />
      <button className="button primary" onClick={() => void openSession()}>
        Try again
      </button>
    </Gate>
  );
}

export function NoAccess({ name }: { name: string }) {
  // Someone with no role gets no events, and so is not told when they are given one.
  useEffect(() => {
    const timer = setInterval(() => void checkCaller(), 3000);
    return () => clearInterval(timer);
  }, []);
  return (
    <Gate title="Nothing to show you yet">
      <p>
        You are signed in as <b>{name}</b>, with no role that may view a DAG. Ask an admin for one.
      </p>
      <button className="button" onClick={() => void signOut()}>
        Sign out
      </button>
    </Gate>
  );
}
