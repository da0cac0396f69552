import { type InstanceFragment } from '@/api/generated';
import { setParams, useParams } from '@/lib/url';
import { Mark, stateName } from '@/ui/State';
import { type Props } from './useInstance';

/** The try in the address, or else the latest that has begun. */
export function useTry({ tries }: InstanceFragment) {
  const asked = useParams().try;
  return tries.find(({ number }) => String(number) === asked) ?? tries.at(-1);
}

export function TryPicker({ instance }: Props) {
  const chosen = useTry(instance);
  const { tries } = instance;
  // The latest is not written into the address, so that the view moves on to a retry.
  const choose = (number: number) => setParams({ try: number === tries.at(-1)?.number ? null : number }, { replace: true });
  if (tries.length > 3) {
    return (
      <select aria-label="Try" value={chosen?.number} onChange={(event) => choose(Number(event.target.value))}>
        {tries.map(({ number, state }) => (
          <option key={number} value={number}>{`Try ${number}: ${stateName(state)}`}</option>
        ))}
      </select>
    );
  }
  return (
    <div className="segments" role="group" aria-label="Try">
      {tries.map(({ number, state }) => (
        <button key={number} className="line" aria-pressed={number === chosen?.number} onClick={() => choose(number)}>
          <Mark state={state} />
          Try {number}
        </button>
      ))}
    </div>
  );
}
