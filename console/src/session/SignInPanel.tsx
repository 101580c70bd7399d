import { useState } from "react";
import { api } from "@/api/client";
import { hasErrorCode, LocalizedError } from "@/api/problem";
import { useApi } from "@/api/queries";
import { Button, Form, TextField, useForm } from "@/components";
import { messages } from "./messages";
import { loadSession } from "./session";

export const RETURN_ROUTE_KEY = "returnRoute";

function translateError(code: string, message: string) {
  return (error: unknown): never => {
    throw hasErrorCode(error, code) ? new LocalizedError(message) : error;
  };
}

export async function signInWithLink(token: string): Promise<void> {
  await api
    .post("/api/sign-in/link", { token }, { isSignIn: true })
    .catch(translateError("UNAUTHENTICATED", messages.invalidLink));
  await loadSession();
}

function PasswordForm() {
  const form = useForm({
    draftKey: null,
    initialValues: { username: "", password: "", tenant: "" },
    async submit({ username, password, tenant }) {
      await api
        .post("/api/sign-in", { username, password, tenant: tenant.trim() || undefined }, { isSignIn: true })
        .catch(translateError("UNAUTHENTICATED", messages.wrongPassword));
      await loadSession();
    },
  });
  return (
    <Form form={form} submitLabel={messages.signIn}>
      <TextField {...form.bind("username")} label={messages.username} autoComplete="username" required autoFocus />
      <TextField
        {...form.bind("password")}
        label={messages.password}
        type="password"
        autoComplete="current-password"
        required
      />
      <TextField {...form.bind("tenant")} label={messages.tenant} hint={messages.tenantHint} />
    </Form>
  );
}

/** Exchanges the key for a session cookie, so that the browser does not store the key. */
function ApiKeyForm() {
  const form = useForm({
    draftKey: null,
    initialValues: { apiKey: "" },
    async submit({ apiKey }) {
      const headers = { authorization: `Bearer ${encodeURIComponent(apiKey.trim())}` };
      const link = await api
        .post("/api/me/sign-in-links", {}, { headers, isSignIn: true })
        .catch(translateError("FORBIDDEN", messages.limitedKey));
      await signInWithLink(link.token);
    },
  });
  return (
    <Form form={form} submitLabel={messages.signIn}>
      <TextField {...form.bind("apiKey")} label={messages.apiKey} type="password" required autoFocus />
    </Form>
  );
}

export function SignInPanel() {
  const [usesApiKey, setUsesApiKey] = useState(false);
  const methods = useApi("/api/sign-in", {});
  const saveReturnRoute = () => {
    if (!location.hash.startsWith("#/sign-in")) sessionStorage.setItem(RETURN_ROUTE_KEY, location.hash);
  };
  return (
    <div className="sign-in-panel stack">
      {methods.data?.oidc && (
        <a className="button" href="/api/sign-in/oidc" onClick={saveReturnRoute}>
          {messages.singleSignOn}
        </a>
      )}
      {usesApiKey ? <ApiKeyForm /> : <PasswordForm />}
      <Button variant="quiet" onClick={() => setUsesApiKey(!usesApiKey)}>
        {usesApiKey ? messages.usePassword : messages.useApiKey}
      </Button>
      <p className="muted small">
        {messages.noPassword} <code>citewell console</code>
      </p>
    </div>
  );
}
