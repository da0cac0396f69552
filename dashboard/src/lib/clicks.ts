function swallow(event: MouseEvent) {
  if (event.detail < 2) return removeEventListener('click', swallow, true);
  event.preventDefault();
  event.stopPropagation();
}

/** Makes the rest of a double click do nothing. It would repeat the action, or land on whatever has since come under the pointer. */
export const ignoreRepeatClicks = () => addEventListener('click', swallow, true);
