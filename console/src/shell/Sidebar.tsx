import { LogOut, Menu, X } from "lucide-react";
import { useState } from "react";
import { NavLink } from "react-router";
import { IconButton } from "@/components";
import { getCaller, signOut } from "@/session/session";
import type { Feature } from "./feature";
import logoUrl from "./logo.svg";
import { messages } from "./messages";
import { Preferences } from "./Preferences";

export function Brand() {
  return (
    <div className="brand">
      <img src={logoUrl} alt="" />
      Citewell
    </div>
  );
}

export function Sidebar({ features }: { features: Feature[] }) {
  const [isExpanded, setIsExpanded] = useState(false);
  const { user, tenant } = getCaller();
  const renderSection = (section: Feature["section"], heading?: string) => {
    const entries = features.filter((feature) => feature.section === section);
    return (
      entries.length > 0 && (
        <div className="nav-section">
          {heading && <p>{heading}</p>}
          {entries.map(({ path, icon: Icon, getLabel }) => (
            <NavLink key={path} to={`/${path}`} onClick={() => setIsExpanded(false)}>
              <Icon aria-hidden />
              {getLabel()}
            </NavLink>
          ))}
        </div>
      )
    );
  };
  return (
    <header className="sidebar" data-expanded={isExpanded}>
      <div className="spread">
        <Brand />
        <IconButton
          className="menu-toggle"
          icon={isExpanded ? X : Menu}
          label={messages.menu}
          aria-expanded={isExpanded}
          onClick={() => setIsExpanded(!isExpanded)}
        />
      </div>
      <nav aria-label={messages.mainNavigation}>
        {renderSection("use")}
        {renderSection("build", messages.build)}
        {renderSection("manage", messages.manage)}
      </nav>
      <div className="sidebar-footer">
        <div className="identity">
          <span className="avatar" aria-hidden>
            {[...(user?.name ?? "")][0]?.toUpperCase()}
          </span>
          <div>
            <div className="truncate">{user?.name}</div>
            <div className="truncate muted small">{tenant.name}</div>
          </div>
        </div>
        <div className="spread">
          <Preferences />
          <IconButton icon={LogOut} label={messages.signOut} onClick={signOut} />
        </div>
      </div>
    </header>
  );
}
