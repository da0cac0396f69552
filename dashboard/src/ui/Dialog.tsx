import type { LucideIcon } from 'lucide-react';
import { Fragment, useEffect, useLayoutEffect, useRef, useState, type ReactNode, type SyntheticEvent } from 'react';
import { createPortal } from 'react-dom';
import { useLocation } from 'wouter';
import { isUnanswered } from '@/api/client';
import { useAction } from '@/api/hooks';
import { ignoreRepeatClicks } from '@/lib/clicks';
import { FieldError } from '@/lib/fields';
import { createStore } from '@/lib/store';
import { FieldProblems, formOf, readForm, type Form } from './Form';
import { Words } from './Time';

export function Modal({
  label,
  className,
  onClose,
  children,
}: {
  label: string;
  className?: string;
  onClose: () => void;
  children: ReactNode;
}) {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('[data-autofocus]')?.focus();
    return () => dialog?.close(); // which gives the focus back
  }, []);
  return createPortal(
    <dialog
      ref={ref}
      aria-label={label}
      className={className}
      closedby={className ? 'any' : 'closerequest'}
      onClose={() => ref.current?.open || onClose()}
    >
      {children}
    </dialog>,
    document.body,
  );
}

export interface Closable {
  onClose: () => void;
}

interface FormDialogProps extends Closable {
  title: string;
  confirm: string;
  danger?: boolean;
  disabled?: boolean;
  /** Does the work. If it returns something to show, the dialog stays open with that; if it throws, with the error. */
  submit: (form: Form) => Promise<ReactNode | void>;
  onChange?: (form: Form) => void;
  /** What the footer begins with. */
  aside?: ReactNode;
  /** The zone of the DAG that it is about, for the times in a refusal. */
  zone?: string;
  children: ReactNode;
}

/** The first field of a form that an error is about. */
function fieldAtFault(form: HTMLFormElement, error: unknown) {
  const names = error instanceof FieldError ? Object.keys(error.fields) : [];
  return [...form.querySelectorAll<HTMLElement>('[data-field]')].find(({ dataset }) => names.includes(dataset.field ?? ''));
}

/** A form that is sent once, however often its button is pressed. A refusal is shown at its field, or else above the buttons. */
export function FormDialog({ title, confirm, danger, disabled, submit, onChange, aside, zone, onClose, children }: FormDialogProps) {
  const action = useAction(async (form: Form) => ({ outcome: (await submit(form)) || onClose() }));
  const { error } = action;
  const outcome = action.data?.outcome;
  const sent = useRef(false); // action.isPending comes a render too late for a second click
  const [faulty, setFaulty] = useState<HTMLElement>();
  const onSubmit = (event: SyntheticEvent<HTMLFormElement>) => {
    const [form, element] = [formOf(event), event.currentTarget];
    if (sent.current || disabled) return;
    sent.current = true;
    ignoreRepeatClicks();
    action.mutateAsync(form).catch((refusal) => {
      sent.current = false;
      setFaulty(fieldAtFault(element, refusal));
    });
  };
  useEffect(() => {
    if (!error || !faulty) return;
    faulty.closest('details')?.setAttribute('open', '');
    faulty.querySelector<HTMLElement>('input, select, textarea, button')?.focus();
    faulty.scrollIntoView({ block: 'nearest' });
  }, [error, faulty]);
  return (
    <Modal label={title} onClose={onClose}>
      <form onSubmit={onSubmit} onChange={(event) => onChange?.(readForm(event.currentTarget))}>
        <h2>{title}</h2>
        <FieldProblems value={error instanceof FieldError ? error.fields : {}}>
          <div className="stack">{outcome || children}</div>
        </FieldProblems>
        {error && !faulty && (
          <p className="problem" role="alert">
            <Words text={error.message} zone={zone} />
            {isUnanswered(error) && ' It may have been done all the same, so check before you try again.'}
          </p>
        )}
        <footer>
          {!outcome && aside}
          <button type="button" className="button" onClick={onClose}>
            {outcome ? 'Done' : 'Close'}
          </button>
          {!outcome && (
            <button className={danger ? 'button danger' : 'button primary'} disabled={disabled || action.isPending}>
              {confirm}
            </button>
          )}
        </footer>
      </form>
    </Modal>
  );
}

const detachedDialog = createStore<{ key: number; dialog: ReactNode } | null>(null);
let detachedCount = 0;

function detach(draw: OpenerProps['children']) {
  const key = ++detachedCount;
  detachedDialog.set({ key, dialog: draw(() => detachedDialog.get()?.key === key && detachedDialog.set(null)) });
}

/** Where the dialog of a detached Opener is shown, until it is closed or its page is left. */
export function DetachedDialog() {
  const [path] = useLocation();
  useEffect(() => () => detachedDialog.set(null), [path]);
  const shown = detachedDialog.useValue();
  return shown && <Fragment key={shown.key}>{shown.dialog}</Fragment>;
}

interface OpenerProps {
  label: string;
  icon?: LucideIcon;
  /** With `icon`, the label is only a tooltip. */
  look?: 'primary' | 'icon';
  /** The dialog keeps what it was opened with, and outlives the button, whose row in a live list may change or go. */
  detached?: boolean;
  children: (close: () => void) => ReactNode;
}

/** A button that opens a dialog. */
export function Opener({ label, icon: Icon, look, detached, children }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const bare = look === 'icon' ? label : undefined;
  const onClick = () => {
    ignoreRepeatClicks();
    if (detached) detach(children);
    else setOpen(true);
  };
  return (
    <>
      <button className={`button ${look ?? ''}`} aria-label={bare} title={bare} aria-haspopup="dialog" onClick={onClick}>
        {Icon && <Icon />}
        {!bare && label}
      </button>
      {open && children(() => setOpen(false))}
    </>
  );
}

interface ConfirmProps extends Omit<OpenerProps, 'children'>, Pick<FormDialogProps, 'title' | 'confirm'> {
  act: () => Promise<unknown>;
  /** What will follow. */
  children: ReactNode;
}

/** A button for something that cannot be undone, which asks first. */
export function ConfirmButton({ title, confirm, act, children, ...opener }: ConfirmProps) {
  return (
    <Opener {...opener}>
      {(close) => (
        <FormDialog title={title} confirm={confirm} danger onClose={close} submit={async () => void (await act())}>
          <p>{children}</p>
        </FormDialog>
      )}
    </Opener>
  );
}
