import { createHash } from 'node:crypto';

/** An account at a provider. */
export interface Person {
  id: string;
  email: string;
  verified: boolean;
  groups: string[];
}

type Claims = Record<string, unknown>;

/** How one vendor's provider answers in the authorization code flow, as its documentation has it. */
export interface Vendor {
  /** The end of its issuer's URL. */
  path: string;
  /** Those that it knows besides openid, email and profile. It refuses any other. */
  scopes?: string[];
  /** What goes into the ID token and the user info, besides the claims of the protocol. */
  claims: (person: Person, scopes: string[]) => { sub: string; token: Claims; info: Claims };
}

const digest = (text: string) => createHash('sha256').update(text).digest();

const TENANT = 'aaaabbbb-0000-cccc-1111-dddd2222eeee';

/** Microsoft Entra ID never sends email_verified, and xms_edov only if the app's registration asks for that optional claim. */
export const entra = (optionalClaims: 'xms_edov'[] = []): Vendor => ({
  path: `/${TENANT}/v2.0`,
  claims: ({ id, email, verified, groups }, scopes) => ({
    sub: digest(id).toString('base64url'),
    token: {
      ver: '2.0',
      tid: TENANT,
      email,
      ...(scopes.includes('profile') && { preferred_username: email }),
      ...(optionalClaims.includes('xms_edov') && { xms_edov: verified }),
      ...(groups.length > 200
        ? { _claim_names: { groups: 'src1' }, _claim_sources: { src1: { endpoint: 'https://localhost/getMemberObjects' } } }
        : groups.length > 0 && { groups }),
    },
    info: { email },
  }),
});

/** Okta's org authorization server issues a thin ID token, and leaves the rest to the user info. */
export const okta: Vendor = {
  path: '',
  scopes: ['groups'],
  claims: ({ id, email, verified, groups }, scopes) => ({
    sub: `00u${digest(id).toString('hex').slice(0, 17)}`,
    token: { ver: 1, amr: ['pwd'], email },
    info: { email, email_verified: verified, ...(scopes.includes('groups') && { groups: ['Everyone', ...groups] }) },
  }),
};

/** Google has no claim of groups. A Workspace account has its organization's domain in hd. */
export const google: Vendor = {
  path: '',
  claims: ({ id, email, verified }) => {
    const token = { email, email_verified: verified, hd: email.split('@')[1] };
    return { sub: `1${digest(id).readBigUInt64BE()}`, token, info: token };
  },
};

/** Keycloak, with a Group Membership mapper, which gives each group's full path and no claim at all for none. */
export const keycloak: Vendor = {
  path: '/realms/company',
  claims: ({ id, email, verified, groups }) => {
    const info = { email, email_verified: verified, ...(groups.length > 0 && { groups: groups.map((name) => `/${name}`) }) };
    return {
      sub: digest(id)
        .toString('hex')
        .replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'),
      token: { typ: 'ID', ...info },
      info,
    };
  },
};
