import { Compass } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useRef } from "react";
import { flushSync } from "react-dom";
import {
  Link,
  type NavigateFunction,
  type NavigateOptions,
  useLocation,
  useNavigate,
  useSearchParams,
} from "react-router";
import { LinkButton } from "./Button";
import { EmptyState, PageHeader } from "./layout";
import { messages } from "./messages";

let routerNavigate: NavigateFunction | undefined;

export function useNavigatorBinding() {
  routerNavigate = useNavigate();
}

/** Navigates synchronously, so that the screen of a resource that was just deleted does not reload it. */
export function navigateTo(route: string, options?: NavigateOptions) {
  flushSync(() => routerNavigate?.(route, options));
}

/** A template tag that encodes each value: buildRoute`/bases/${code}`. */
export function buildRoute(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** State in the URL's query, so that it survives Back and a reload. An absent parameter is "". */
export function useSearchParam(name: string) {
  const [searchParams, setSearchParams] = useSearchParams();
  const setValue = (value: string) => {
    // Read from the URL, so that two calls in one event do not overwrite each other.
    const nextParams = new URLSearchParams(location.hash.split("?")[1]);
    if (value) nextParams.set(name, value);
    else nextParams.delete(name);
    setSearchParams(nextParams, { replace: true, state: history.state?.usr });
  };
  return [searchParams.get(name) ?? "", setValue] as const;
}

export function NotFoundPage() {
  return (
    <>
      <PageHeader title={messages.pageNotFound} />
      <EmptyState icon={Compass} message={messages.noSuchPage}>
        <LinkButton to="/">{messages.goToStart}</LinkButton>
      </EmptyState>
    </>
  );
}

interface Tab {
  path: string;
  label: string;
  content: ReactNode;
}

/** Tabs at `{basePath}/{tab.path}`. Any other path below `basePath` shows the first tab. */
export function RouteTabs({ basePath, tabs }: { basePath: string; tabs: (Tab | false)[] }) {
  const segment = useLocation().pathname.split("/")[basePath.split("/").length];
  const allowedTabs = tabs.filter((tab) => tab !== false);
  const currentTab = allowedTabs.find((tab) => tab.path === segment) ?? allowedTabs[0];
  const navRef = useRef<HTMLElement>(null);
  useEffect(() => {
    const link = navRef.current?.querySelector<HTMLElement>("[aria-current]");
    if (link) navRef.current?.scrollTo({ left: link.offsetLeft - 60 });
  }, [segment]);
  return (
    <>
      <nav ref={navRef} className="tabs" aria-label={messages.sections}>
        {allowedTabs.map((tab) => (
          <Link key={tab.path} to={`${basePath}/${tab.path}`} aria-current={tab === currentTab ? "page" : undefined}>
            {tab.label}
          </Link>
        ))}
      </nav>
      <Fragment key={currentTab?.path}>{currentTab?.content}</Fragment>
    </>
  );
}
