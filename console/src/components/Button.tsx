import { Download, type LucideIcon } from "lucide-react";
import { type ComponentProps, type ReactNode, useState } from "react";
import { Link } from "react-router";
import { refreshQueries } from "@/api/queries";
import { showErrorToast } from "./toasts";

export type Variant = "primary" | "secondary" | "quiet" | "danger" | "link";

interface ButtonProps extends Omit<ComponentProps<"button">, "onClick"> {
  variant?: Variant;
  icon?: LucideIcon;
  /** If it returns a promise, the button ignores clicks until it settles, shows its error, and reloads the data. */
  onClick?: () => unknown;
}

export function Button({
  variant = "secondary",
  icon: Icon,
  onClick,
  className = "",
  children,
  ...props
}: ButtonProps) {
  const [isPending, setIsPending] = useState(false);
  async function handleClick() {
    const result = isPending ? undefined : onClick?.();
    if (!(result instanceof Promise)) return;
    setIsPending(true);
    await result.catch(showErrorToast);
    setIsPending(false);
    refreshQueries();
  }
  // `disabled` would drop the keyboard focus.
  return (
    <button
      type="button"
      className={`button ${variant} ${className}`}
      aria-disabled={isPending || undefined}
      onClick={handleClick}
      {...props}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function IconButton({ label, className = "", ...props }: ButtonProps & { label: string; icon: LucideIcon }) {
  return <Button variant="quiet" className={`icon-only ${className}`} aria-label={label} title={label} {...props} />;
}

interface LinkButtonProps {
  to: string;
  variant?: Variant;
  icon?: LucideIcon;
  children: ReactNode;
}

export function LinkButton({ to, variant = "secondary", icon: Icon, children }: LinkButtonProps) {
  return (
    <Link className={`button ${variant}`} to={to}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

export function DownloadLink({
  href,
  fileName = "",
  children,
}: {
  href: string;
  fileName?: string;
  children: ReactNode;
}) {
  return (
    <a className="button secondary" href={href} download={fileName}>
      <Download aria-hidden />
      {children}
    </a>
  );
}
