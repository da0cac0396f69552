import type { LucideIcon } from 'lucide-react';
import { useLayoutEffect, useRef, useState, type ReactNode } from 'react';
import { createPortal } from 'react-dom';
import { useAction } from '@/api/hooks';
import { formOf, readForm, type Form } from './Form';
import { Problem } from './Loaded';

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
  children: ReactNode;
}

export function FormDialog({ title, confirm, danger, disabled, submit, onChange, onClose, children }: FormDialogProps) {
  const action = useAction(async (form: Form) => ({ outcome: (await submit(form)) || onClose() }));
  const outcome = action.data?.outcome;
  return (
    <Modal label={title} onClose={onClose}>
      <form onSubmit={(event) => action.mutate(formOf(event))} onChange={(event) => onChange?.(readForm(event.currentTarget))}>
        <h2>{title}</h2>
        <div className="stack">
          {outcome || children}
          <Problem error={action.error} />
        </div>
        <footer>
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

interface OpenerProps {
  label: string;
  icon?: LucideIcon;
  /** With `icon`, the label is only a tooltip. */
  look?: 'primary' | 'icon';
  children: (close: () => void) => ReactNode;
}

/** A button that opens a dialog. */
export function Opener({ label, icon: Icon, look, children }: OpenerProps) {
  const [open, setOpen] = useState(false);
  const bare = look === 'icon' ? label : undefined;
  return (
    <>
      <button className={`button ${look ?? ''}`} aria-label={bare} title={bare} aria-haspopup="dialog" onClick={() => setOpen(true)}>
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
