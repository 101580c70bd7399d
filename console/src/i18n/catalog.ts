import { formatNumber } from "./format";
import { type Language, languageStore } from "./language";

type Translations = Record<Language, string>;
type ParameterNames<Text> = Text extends `${string}{${infer Placeholder}}${infer Rest}`
  ? (Placeholder extends `${infer Name}:${string}` ? Name : Placeholder) | ParameterNames<Rest>
  : never;
type Message<Text> = [ParameterNames<Text>] extends [never]
  ? string
  : (parameters: Record<ParameterNames<Text>, string | number>) => string;
type WithMatchingParameters<Catalog extends Record<string, Translations>> = {
  [Key in keyof Catalog]: [ParameterNames<Catalog[Key]["zh"]>] extends [ParameterNames<Catalog[Key]["en"]>]
    ? unknown
    : never;
};

const PLACEHOLDER_PATTERN = /{(\w+)(?::([^|}]*)\|([^}]*))?}/g;

function interpolate(text: string, parameters: Record<string, string | number>): string {
  return text.replace(PLACEHOLDER_PATTERN, (_, name: string, singular?: string, plural?: string) => {
    const value = parameters[name] ?? "";
    const formatted = typeof value === "number" ? formatNumber(value) : value;
    return singular === undefined ? formatted : `${formatted} ${value === 1 ? singular : plural}`;
  });
}

/**
 * Defines a catalog whose properties are in the current language, so read them while rendering.
 * A text with placeholders, `{name}` or `{count:file|files}`, becomes a function of these parameters.
 */
export function defineMessages<const Catalog extends Record<string, Translations>>(
  catalog: Catalog & WithMatchingParameters<Catalog>,
) {
  const messages = {} as { readonly [Key in keyof Catalog]: Message<Catalog[Key]["en"]> };
  for (const [key, translations] of Object.entries<Translations>(catalog)) {
    const getText = () => translations[languageStore.get()];
    const formatText = (parameters: Record<string, string | number>) => interpolate(getText(), parameters);
    const get = translations.en.includes("{") ? () => formatText : getText;
    Object.defineProperty(messages, key, { get, enumerable: true });
  }
  return messages;
}

/** Returns the message for a key that is only known at run time, such as an error code. */
export function findMessage(messages: object, key: string): string | undefined {
  return Object.hasOwn(messages, key) ? (messages as Record<string, string>)[key] : undefined;
}
