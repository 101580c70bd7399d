import { Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { common } from "@/i18n/common";
import type { Option } from "./fields";

const DEBOUNCE_MS = 250;

export function useDebouncedValue<Value>(value: Value): Value {
  const [debouncedValue, setDebouncedValue] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setDebouncedValue(value), DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return debouncedValue;
}

interface FilterProps {
  value: string;
  onChange: (value: string) => void;
}

/** Calls `onChange` with the trimmed text after a pause in typing. */
export function SearchInput({ label = common.search, value, onChange }: FilterProps & { label?: string }) {
  const [text, setText] = useState(value);
  const query = useDebouncedValue(text.trim());
  const reportQuery = useEffectEvent((newQuery: string) => newQuery !== value && onChange(newQuery));
  const adoptValue = useEffectEvent((newValue: string) => newValue !== query && setText(newValue));
  useEffect(() => void reportQuery(query), [query]);
  useEffect(() => void adoptValue(value), [value]);
  return (
    <div className="search-input">
      <Search aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
    </div>
  );
}

export function FilterSelect({ label, options, value, onChange }: FilterProps & { label: string; options: Option[] }) {
  return (
    <select
      className="filter-select"
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      {options.map((option) => (
        <option key={option.value} value={option.value}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
