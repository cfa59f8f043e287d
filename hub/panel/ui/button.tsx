import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "./format.ts";
import { Icon, type IconName } from "./icon.tsx";
import { toast } from "./toast.tsx";

interface ButtonProps {
  /** While a promise from this is pending, the button is busy. A failure is shown to the user. */
  onClick?(): unknown;
  look?: "plain" | "primary" | "danger" | "quiet";
  icon?: IconName;
  /** The name of a button whose visible text is missing, hidden on a phone, or the same as its neighbours'. */
  label?: string;
  /** A key that presses the button while it is on the page. */
  shortcut?: string;
  type?: "button" | "submit";
  busy?: boolean;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ onClick, look = "plain", icon, label, shortcut, children, ...props }: ButtonProps) {
  const [working, setWorking] = useState(false);
  async function press(): Promise<void> {
    if (working) return;
    setWorking(true);
    try {
      await onClick?.();
    } catch (error) {
      toast(messageOf(error), true);
    }
    setWorking(false);
  }
  return (
    <button
      type={props.type ?? "button"}
      class={`button ${look}${children ? "" : " bare"}`}
      aria-label={label}
      title={label}
      aria-keyshortcuts={shortcut}
      aria-busy={working || props.busy}
      disabled={props.disabled}
      onClick={press}
    >
      {icon && <Icon name={icon} />}
      {children && <span>{children}</span>}
    </button>
  );
}
