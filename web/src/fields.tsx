// Labelled form controls. They hold text, which the caller parses with a FieldParser.
import "./fields.css";
import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";

export interface FieldProps {
  label: string;
  /** Displayed after the label. */
  unit?: string;
  name?: string;
  value: string | undefined;
  onInput: (value: string) => void;
  placeholder?: string;
  hint?: ComponentChildren;
  error?: ComponentChildren;
}

interface ControlAttributes {
  id: string;
  name: string | undefined;
  value: string;
  "aria-invalid": boolean;
  "aria-describedby": string;
  onInput: (event: Event) => void;
}

function Field(props: FieldProps & { renderControl: (attributes: ControlAttributes) => JSX.Element }): JSX.Element {
  const { label, unit, name, value = "", onInput, hint, error, renderControl } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{unit ? `${label}, ${unit}` : label}</label>
      {renderControl({
        id,
        name,
        value,
        "aria-invalid": Boolean(error),
        "aria-describedby": `${id}-description`,
        onInput: (event) => onInput((event.target as HTMLInputElement).value),
      })}
      <div id={`${id}-description`} class={error ? "field-error" : "field-hint"}>
        {error || hint}
      </div>
    </div>
  );
}

export function TextField({ inputMode, ...props }: FieldProps & { inputMode?: "decimal" }): JSX.Element {
  const renderControl = (attributes: ControlAttributes): JSX.Element => (
    <input {...attributes} placeholder={props.placeholder} inputMode={inputMode} autocomplete="off" />
  );
  return <Field {...props} renderControl={renderControl} />;
}

export function NumberField(props: FieldProps): JSX.Element {
  return <TextField inputMode="decimal" {...props} />;
}

/** A text input, because type="time" accepts no time on the next day, and reports an incomplete time as empty. */
export function TimeField(props: FieldProps): JSX.Element {
  return <TextField placeholder="hh:mm" {...props} />;
}

/** choices has the value and the label of each option. */
export function SelectField({ choices, ...props }: FieldProps & { choices: [string, string][] }): JSX.Element {
  const renderControl = (attributes: ControlAttributes): JSX.Element => (
    <select {...attributes}>
      {choices.map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  return <Field {...props} renderControl={renderControl} />;
}

type CoordinateProps = Omit<FieldProps, "label" | "unit">;

/** Latitude and longitude, or x and y. A pair that is pasted into either field fills both. */
export function CoordinateFields(props: {
  isGeographic: boolean;
  first: CoordinateProps;
  second: CoordinateProps;
}): JSX.Element {
  const { isGeographic, first, second } = props;
  const splitPastedPair = (event: ClipboardEvent): void => {
    const text = event.clipboardData?.getData("text").trim() ?? "";
    const [, firstText, secondText] = /^\(?(-?\d+[.,]\d+)[,;\s]+(-?\d+[.,]\d+)\)?$/.exec(text) ?? [];
    if (!firstText || !secondText) return;
    event.preventDefault();
    first.onInput(firstText);
    second.onInput(secondText);
  };
  // These are not NumberFields, because a phone's decimal keypad has no minus sign.
  return (
    <div class="coordinate-fields" onPaste={splitPastedPair}>
      <TextField {...first} label={isGeographic ? "Latitude" : "x"} unit={isGeographic ? "°" : ""} />
      <TextField {...second} label={isGeographic ? "Longitude" : "y"} unit={isGeographic ? "°" : ""} />
    </div>
  );
}
