// <script src="https://citewell.example/widget.js" data-agent="help" data-token-url="/chat-token"></script>
import "../styles/tokens.css";
import "../styles/base.css";
import "../styles/chat.css";
import "./widget.css";
import { createRoot } from "react-dom/client";
import { connection } from "@/api/client";
import { getLocale, languageStore, parseLanguage } from "@/i18n/language";
import { fetchToken } from "./visitor";
import { Widget } from "./Widget";

const { src, dataset: options } = document.currentScript as HTMLScriptElement;

connection.origin = new URL(src).origin;
connection.getToken = () => fetchToken(options);
languageStore.set(parseLanguage(options.language || document.documentElement.lang || navigator.language));

// A shadow root keeps the styles of the page and the widget apart.
const host = document.createElement("citewell-chat");
const styleSheet = Object.assign(document.createElement("link"), {
  rel: "stylesheet",
  href: `${connection.origin}/console/widget/widget.css`,
});
const container = Object.assign(document.createElement("div"), { lang: getLocale() });
styleSheet.addEventListener("load", () => createRoot(container).render(<Widget options={options} />));
host.attachShadow({ mode: "open" }).append(styleSheet, container);
document.documentElement.append(host);
