// Finds stops by the value of any column, ignoring letter case and diacritics.
import { formatWindows } from "./format";
import type { Problem } from "./problem";

/** In text and numbers, each field has a line feed before and after it. */
interface IndexEntry {
  stop: number;
  text: string;
  numbers: string;
}

const indexCache = new WeakMap<Problem, IndexEntry[]>();

/** Lowercase characters that Unicode does not decompose into their usual keyboard form. */
const replacements: Record<string, string> = {
  ß: "ss",
  æ: "ae",
  œ: "oe",
  ø: "o",
  ł: "l",
  đ: "d",
  ı: "i",
  ς: "σ",
  "–": "-",
  "’": "'",
};
const replacementPattern = new RegExp(`[\\p{M}${Object.keys(replacements).join("")}]`, "gu");

function normalizeText(text: string): string {
  return text
    .normalize("NFKD")
    .toLowerCase()
    .replace(replacementPattern, (character) => replacements[character] ?? "");
}

function collapseWhitespace(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

function createIndexEntry(problem: Problem, stop: number): IndexEntry {
  const node = problem.nodes[stop]!;
  const { id, attributes, skills, vehicle, depot, windows, demand, pickup, priority, prize, service, place } = node;
  const fields = [id, ...attributes, ...skills, vehicle, depot].filter(Boolean).map(collapseWhitespace);
  // A phone number also matches without its separators.
  const phoneNumbers = fields.filter((field) => /^[\d ()+./-]{7,}$/.test(field));
  const text = [...fields, ...phoneNumbers.map((field) => field.replace(/[^\d+]/g, ""))];
  const position = Object.values(place.value ?? {}).filter((value) => typeof value === "number");
  const numbers = [...demand, ...pickup, priority, prize, service && service / 60, ...position].filter(Boolean);
  return {
    stop,
    text: normalizeText(`\n${text.join("\n")}\n`),
    numbers: `\n${[...numbers, ...formatWindows(problem, windows).split(/[–, ]+/)].join("\n")}\n`,
  };
}

function listStops({ nodes, depots }: Problem): number[] {
  return [...nodes.keys()].filter((node) => !depots.has(node));
}

/** Returns the problem's search index, which the first call builds. */
export function getSearchIndex(problem: Problem): IndexEntry[] {
  if (!indexCache.has(problem)) {
    const entries = listStops(problem).map((stop) => createIndexEntry(problem, stop));
    indexCache.set(problem, entries);
  }
  return indexCache.get(problem)!;
}

/** Converts a number or a time to its form in the index: "52,10" to "52.1", and "8:00" to "08:00". */
function normalizeNumber(term: string): string {
  return /^-?\d+[.,]\d+$/.test(term) ? String(Number(term.replace(",", "."))) : term.replace(/^\d:/, "0$&");
}

/**
 * Returns the node indexes of the stops that match query: first the one with that id, then those with a text field
 * equal to it, those that contain it, and those with that number. If there are none, each word may match a different
 * column. An empty query matches all stops.
 */
export function searchStops(problem: Problem, query: string): number[] {
  const phrase = collapseWhitespace(normalizeText(query));
  if (!phrase) return listStops(problem);
  const index = getSearchIndex(problem);
  const textField = `\n${phrase}\n`;
  const numberField = `\n${normalizeNumber(phrase)}\n`;
  const stopsByRank: number[][] = [[], [], [], []];
  for (const { stop, text, numbers } of index) {
    if (text.includes(phrase))
      stopsByRank[text.startsWith(textField) ? 0 : text.includes(textField) ? 1 : 2]!.push(stop);
    else if (numbers.includes(numberField)) stopsByRank[3]!.push(stop);
  }
  if (stopsByRank.some((stops) => stops.length)) return stopsByRank.flat();
  const terms = phrase.split(/,? |(?<=:\d\d)-/).map((word) => ({ word, numberPrefix: `\n${normalizeNumber(word)}` }));
  return index
    .filter(({ text, numbers }) =>
      terms.every(({ word, numberPrefix }) => text.includes(word) || numbers.includes(numberPrefix)),
    )
    .map(({ stop }) => stop);
}
