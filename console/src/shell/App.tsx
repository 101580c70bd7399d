import { useIsFetching } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { Dialog, Heading, I18nProvider, Modal, ModalOverlay } from "react-aria-components";
import { Navigate, Route, Routes, useLocation, useParams, useSearchParams } from "react-router";
import { ErrorNote, Loading, NotFoundPage } from "@/components";
import { DialogHost } from "@/components/dialogs";
import { useNavigatorBinding } from "@/components/navigation";
import { ToastHost } from "@/components/toasts";
import { features } from "@/features";
import { getLocale, languageStore } from "@/i18n/language";
import { messages as sessionMessages } from "@/session/messages";
import { SignInPanel, signInWithLink } from "@/session/SignInPanel";
import { isExpiredStore, sessionStore } from "@/session/session";
import { useStore } from "@/state/store";
import { ErrorBoundary } from "./ErrorBoundary";
import { messages } from "./messages";
import { Preferences } from "./Preferences";
import { Brand, Sidebar } from "./Sidebar";

function SignInPage({ error }: { error?: unknown }) {
  return (
    <main className="sign-in stack">
      <Brand />
      <div className="card stack">
        <h1>{sessionMessages.signIn}</h1>
        {error != null && <ErrorNote error={error} />}
        <SignInPanel />
      </div>
      <div className="row">
        <Preferences />
      </div>
    </main>
  );
}

/** Handles `#/sign-in/{token}` from a sign-in link, and `#/sign-in?error={code}` from an OpenID callback. */
function SignInRoute() {
  const { token } = useParams();
  const errorCode = useSearchParams()[0]
    .get("error")
    ?.replace(/[^A-Z_]/g, "");
  const caller = useStore(sessionStore);
  const [initialCaller] = useState(caller);
  const [linkError, setLinkError] = useState<unknown>();
  useEffect(() => {
    if (token) signInWithLink(token).catch(setLinkError);
  }, [token]);
  const error = linkError ?? (errorCode ? { code: errorCode, status: 401 } : undefined);
  if (caller && (caller !== initialCaller || !(token || error))) return <Navigate to="/" replace />;
  return token && !error ? <Loading /> : <SignInPage error={error} />;
}

/** Covers the screen without unmounting it, so that forms and uploads continue after the sign-in. */
function ExpiredSessionDialog() {
  return (
    <ModalOverlay className="overlay opaque" isOpen={useStore(isExpiredStore)} isKeyboardDismissDisabled>
      <Modal className="modal">
        <Dialog className="dialog-body stack">
          <Heading slot="title">{sessionMessages.signIn}</Heading>
          <p className="muted">{sessionMessages.expired}</p>
          <SignInPanel />
        </Dialog>
      </Modal>
    </ModalOverlay>
  );
}

/** Shows a bar while a screen's data loads for the first time. */
function ProgressBar() {
  const count = useIsFetching({ predicate: (query) => query.state.data === undefined });
  return <div className="progress-bar" aria-busy={count > 0} aria-hidden />;
}

function Shell() {
  useStore(sessionStore);
  const mainRef = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  const allowedFeatures = features.filter((feature) => feature.isAllowed?.() ?? true);
  const currentFeature = allowedFeatures.find((feature) => feature.path === pathname.split("/")[1]);
  const title = currentFeature ? `${currentFeature.getLabel()} · Citewell` : "Citewell";
  useEffect(() => {
    document.title = title;
  }, [title]);
  useEffect(() => {
    scrollTo(0, 0);
    if (document.activeElement === document.body) mainRef.current?.focus({ preventScroll: true });
  }, [pathname]);
  return (
    <div className="shell">
      <button type="button" className="button skip-link" onClick={() => mainRef.current?.focus()}>
        {messages.skipToContent}
      </button>
      <Sidebar features={allowedFeatures} />
      <main ref={mainRef} className="stack" tabIndex={-1}>
        <ErrorBoundary key={currentFeature?.path}>
          <Routes>
            <Route index element={allowedFeatures[0] && <Navigate to={`/${allowedFeatures[0].path}`} replace />} />
            {allowedFeatures.map(({ path, Component }) => (
              <Route key={path} path={`${path}/*`} element={<Component />} />
            ))}
            <Route path="*" element={<NotFoundPage />} />
          </Routes>
        </ErrorBoundary>
      </main>
      {allowedFeatures.map(({ path, Overlay }) => Overlay && <Overlay key={path} />)}
      <ProgressBar />
      <DialogHost />
      <ExpiredSessionDialog />
    </div>
  );
}

export function App() {
  useNavigatorBinding();
  const language = useStore(languageStore);
  const isSignedIn = useStore(sessionStore) !== null;
  // Catalogs are read while rendering, so a change of language remounts the screen. Drafts keep its input.
  return (
    <I18nProvider locale={getLocale()}>
      <Routes>
        <Route path="sign-in/:token?" element={<SignInRoute />} />
        <Route path="*" element={isSignedIn ? <Shell key={language} /> : <SignInPage />} />
      </Routes>
      <ToastHost />
    </I18nProvider>
  );
}
