import { Languages, Moon, Sun } from "lucide-react";
import { Button, IconButton } from "@/components";
import { getLocale, languageStore, parseLanguage } from "@/i18n/language";
import { createStore, useStore } from "@/state/store";
import { messages } from "./messages";

const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
const themeStore = createStore("light");

function applyPreferences() {
  languageStore.set(parseLanguage(localStorage.getItem("language") ?? navigator.language));
  themeStore.set(localStorage.getItem("theme") ?? (darkSchemeQuery.matches ? "dark" : "light"));
  document.documentElement.lang = getLocale();
  document.documentElement.dataset.theme = themeStore.get();
}

export function initializePreferences() {
  applyPreferences();
  darkSchemeQuery.addEventListener("change", applyPreferences);
  addEventListener("storage", applyPreferences);
}

function savePreference(name: "language" | "theme", value: string) {
  localStorage.setItem(name, value);
  applyPreferences();
}

export function Preferences() {
  const isDark = useStore(themeStore) === "dark";
  const otherLanguage = useStore(languageStore) === "zh" ? "en" : "zh";
  return (
    <>
      <Button
        variant="quiet"
        icon={Languages}
        lang={otherLanguage}
        onClick={() => savePreference("language", otherLanguage)}
      >
        {messages.otherLanguage}
      </Button>
      <IconButton
        icon={isDark ? Sun : Moon}
        label={isDark ? messages.lightTheme : messages.darkTheme}
        onClick={() => savePreference("theme", isDark ? "light" : "dark")}
      />
    </>
  );
}
