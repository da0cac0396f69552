import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { notify } from './Toast';

async function copy(text: string) {
  if (isSecureContext) return navigator.clipboard.writeText(text);
  // A page that came over plain HTTP has no navigator.clipboard.
  const write = (event: ClipboardEvent) => {
    event.preventDefault();
    event.clipboardData?.setData('text/plain', text);
  };
  document.addEventListener('copy', write);
  const copied = document.execCommand('copy');
  document.removeEventListener('copy', write);
  if (!copied) throw new Error('The browser refused to copy it. Select it, and copy it by hand.');
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <button
      type="button"
      className="button"
      aria-live="polite"
      onClick={() => copy(text).then(() => setCopied(true), notify)}
      onBlur={() => setCopied(false)}
    >
      {copied ? <Check /> : <Copy />}
      {copied ? 'Copied' : label}
    </button>
  );
}
