// Reads and scores questions by the rules of `citewell eval`.
import Papa from "papaparse";
import { LocalizedError } from "@/api/problem";
import type { Schemas } from "@/api/types";
import { messages, type verdictMessages } from "./messages";

export interface Question {
  question: string;
  /** The alternative right answers. It is empty if the question should get no evidence. */
  expected: string[];
}

export type Verdict = keyof typeof verdictMessages;

// A longer answer contains the expected text too easily.
const MAX_CORRECT_ANSWER_LENGTH = 1200;
const NUMBER_PATTERN = /(?:(?<![\w.])-)?\d[\d,]*(?:\.\d+)?/g;

export function parseQuestions(csv: string): Question[] {
  const { data, meta } = Papa.parse<Record<string, string | undefined>>(csv.trim(), {
    header: true,
    skipEmptyLines: "greedy",
    delimiter: /[,;\t]/.exec(csv.trim())?.[0],
    transformHeader: (name) => name.trim().toLowerCase(),
  });
  if (!meta.fields?.includes("question") || !meta.fields.includes("answers"))
    throw new LocalizedError(messages.badHeader, "csv");
  const parseAnswers = (cell = "") =>
    cell
      .split(";")
      .map((answer) => answer.trim())
      .filter(Boolean);
  // A question that is labelled only with files has no text to score.
  const scorableRows = data.filter(
    ({ question, answers, files }) => question?.trim() && (answers?.trim() || !files?.trim()),
  );
  return scorableRows.map(({ question = "", answers }) => ({
    question: question.trim(),
    expected: parseAnswers(answers),
  }));
}

const removeMarkers = (text: string) => text.normalize("NFKC").replace(/\[\d+\]/g, "");
const extractNumbers = (text: string) =>
  (removeMarkers(text).match(NUMBER_PATTERN) ?? []).map((number) => Number(number.replaceAll(",", "")));
const extractAlphanumerics = (text: string) =>
  removeMarkers(text)
    .replace(/\]\([^)\s]*\)/g, "")
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

function containsAnswer(text: string, expected: string): boolean {
  const isNumber = expected.replace(/^[$% ]+|[$% ]+$/g, "").replace(NUMBER_PATTERN, "#") === "#";
  if (isNumber) return extractNumbers(expected).every((number) => extractNumbers(text).includes(number));
  return extractAlphanumerics(text).includes(extractAlphanumerics(expected));
}

export function judgeAnswer({ expected }: Question, { outcome, answer }: Schemas["Answer"]): Verdict {
  if (outcome !== "ANSWERED") return expected.length > 0 ? "missed" : "refused";
  const isCorrect = answer.length <= MAX_CORRECT_ANSWER_LENGTH && expected.some((text) => containsAnswer(answer, text));
  return isCorrect ? "correct" : "wrong";
}
