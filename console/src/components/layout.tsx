import { ChevronRight, CircleAlert, CircleCheck, Inbox, Info, type LucideIcon, TriangleAlert } from "lucide-react";
import { Fragment, type ReactNode, useId } from "react";
import { Link } from "react-router";
import { messages } from "./messages";

export type Tone = "neutral" | "success" | "warning" | "danger" | "info";

interface HeaderProps {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
}

export function PageHeader({
  title,
  description,
  actions,
  parents,
}: HeaderProps & { parents?: { label: string; to: string }[] }) {
  return (
    <div className="page-header">
      {parents && (
        <nav className="breadcrumbs" aria-label={messages.breadcrumbs}>
          {parents.map(({ label, to }) => (
            <Fragment key={to}>
              <Link to={to}>{label}</Link>
              <ChevronRight aria-hidden />
            </Fragment>
          ))}
        </nav>
      )}
      <div className="spread">
        <div className="heading">
          <h1>{title}</h1>
          {description && <div className="muted">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
    </div>
  );
}

/** A card that is a named region. */
export function Section({ title, description, actions, children }: HeaderProps & { children?: ReactNode }) {
  const id = useId();
  return (
    <section className="card stack" aria-labelledby={id}>
      <div className="spread">
        <div className="heading">
          <h2 id={id}>{title}</h2>
          {description && <div className="muted">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

const NOTICE_ICONS = { neutral: Info, info: Info, success: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

export function Notice({ tone = "info", action, children }: { tone?: Tone; action?: ReactNode; children: ReactNode }) {
  const Icon = NOTICE_ICONS[tone];
  return (
    <div className={`notice ${tone}`} role="status">
      <Icon aria-hidden />
      <div>{children}</div>
      {action}
    </div>
  );
}

export function EmptyState({
  icon: Icon = Inbox,
  message,
  children,
}: {
  icon?: LucideIcon;
  message: string;
  children?: ReactNode;
}) {
  return (
    <div className="empty-state">
      <Icon aria-hidden />
      <p>{message}</p>
      {children}
    </div>
  );
}

/** A main line with a smaller line below it, for table cells. */
export function Detail({ note, children }: { note?: ReactNode; children: ReactNode }) {
  return (
    <div>
      <div>{children}</div>
      {note && <div className="muted small">{note}</div>}
    </div>
  );
}

type Entries = ([label: string, value: ReactNode] | false)[];

function renderEntries(entries: Entries) {
  return entries.map(
    (entry) =>
      entry && (
        <div key={entry[0]}>
          <dt>{entry[0]}</dt>
          <dd>{entry[1]}</dd>
        </div>
      ),
  );
}

/** Large figures in a row of tiles. */
export const Statistics = ({ entries }: { entries: Entries }) => (
  <dl className="statistics">{renderEntries(entries)}</dl>
);

export const Properties = ({ entries }: { entries: Entries }) => (
  <dl className="properties">{renderEntries(entries)}</dl>
);

export function Disclosure({ title, children }: { title: string; children: ReactNode }) {
  return (
    <details className="disclosure">
      <summary>{title}</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
