import { createStore } from "@/state/store";

export type Language = "en" | "zh";

export const parseLanguage = (tag: string): Language => (tag.toLowerCase().startsWith("zh") ? "zh" : "en");

export const languageStore = createStore(parseLanguage(navigator.language));

export const getLocale = () => (languageStore.get() === "zh" ? "zh-CN" : "en");
