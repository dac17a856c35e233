// Parsers for the text of form fields. Each throws a RangeError whose message is displayed at the field.

export type Parser = (text: string) => number;

function throwRangeError(message: string): never {
  throw new RangeError(message);
}

const decimalPattern = /^(\d{1,15}([.,]\d*)?|[.,]\d+)$/;
/** Captures the integer part, its group separator, and the fraction after a different separator. */
const groupedPattern = /^([1-9]\d{0,2}([ ,.'’])\d{3}(?:\2\d{3}){0,3})(?:(?!\2)[.,](\d+))?$/;

/** Parses a number from 0, with a decimal point or comma. It rejects "1,200" and "1.200", which have two readings. */
export function parseNumber(text: string): number {
  const [, thousands, units] = /^([1-9]\d{0,2})[.,](\d{3})$/.exec(text) ?? [];
  if (units) {
    const decimal = units.endsWith("0") ? Number(`${thousands}.${units}`) : `${thousands}.${units}0`;
    throwRangeError(`"${text}" is ambiguous: write ${thousands}${units} or ${decimal}`);
  }
  const [, integer, , fraction = "0"] = groupedPattern.exec(text) ?? [];
  if (integer) return Number(`${integer.replace(/\D/g, "")}.${fraction}`);
  if (decimalPattern.test(text)) return Number(text.replace(",", "."));
  return throwRangeError(/^[-−][\d.,]+$/.test(text) ? `"${text}" is negative` : `"${text}" is not a number`);
}

export function parsePositiveNumber(text: string): number {
  return parseNumber(text) || throwRangeError(`"${text}" must be above 0`);
}

export function parseCount(text: string): number {
  const count = parseNumber(text);
  if (count > 1e9) throwRangeError(`"${text}" is too large`);
  return Number.isInteger(count) ? count : throwRangeError(`"${text}" is not a whole number`);
}

/** Parses "8", "8:30", "8.30", "8h30", "0830" or "8:30 pm" to seconds after midnight. "25:30" is on the next day. */
export function parseTimeOfDay(text: string): number {
  const [, hours, minutes = "0", meridiem] = /^(\d{1,2})(?:[:.h]?([0-5]\d))? ?(?:([ap])\.?m\.?)?$/i.exec(text) ?? [];
  if (!hours || Number(hours) > (meridiem ? 12 : 47)) throwRangeError(`"${text}" is not a time, such as 08:30`);
  const hourOfDay = meridiem ? (Number(hours) % 12) + (meridiem.toLowerCase() === "p" ? 12 : 0) : Number(hours);
  return 3600 * hourOfDay + 60 * Number(minutes);
}

/** Parses a duration in hours, as "7.5" or "7:30". */
export function parseHours(text: string): number {
  const [, hours, minutes] = /^(\d{1,4})[:h]([0-5]\d)$/.exec(text) ?? [];
  return hours ? Number(hours) + Number(minutes) / 60 : parseNumber(text);
}

export function parsePlanarCoordinate(text: string): number {
  return /^[-−]/.test(text) ? -parseNumber(text.slice(1)) : parseNumber(text);
}

function parseDegrees(text: string, limit: number): number {
  const degrees = /^[-−+]?\d+([.,]\d*)?$/.test(text) ? Number(text.replace("−", "-").replace(",", ".")) : NaN;
  return Math.abs(degrees) <= limit ? degrees : throwRangeError(`"${text}" is not a number from -${limit} to ${limit}`);
}

export const parseLatitude: Parser = (text) => parseDegrees(text, 90);
export const parseLongitude: Parser = (text) => parseDegrees(text, 180);

/** Parses the fields of a form and collects their errors, so that all can be displayed at once. */
export class FieldParser {
  /** The error message of each invalid field, by key. */
  readonly errors = new Map<string, string>();

  /** Returns the value multiplied by scale, or undefined if text is empty or invalid. */
  parseOptional(key: string, text: string | undefined, parser: Parser, scale = 1): number | undefined {
    const normalizedText = text?.normalize("NFKC").trim();
    try {
      return normalizedText ? parser(normalizedText) * scale : undefined;
    } catch (error) {
      this.errors.set(key, (error as RangeError).message);
      return undefined;
    }
  }

  parseRequired(key: string, text: string | undefined, parser: Parser, scale = 1): number | undefined {
    if (!text?.trim()) this.errors.set(key, "Enter a value");
    return this.parseOptional(key, text, parser, scale);
  }
}
