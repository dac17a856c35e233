// Form controls that are bound to the setup's values and to the preview's errors.
import type { ComponentChildren, JSX } from "preact";
import { type FieldProps, NumberField, SelectField, TextField } from "./fields";
import { defineFields, type FieldDefinition, type FieldKey } from "./form-fields";
import { type Rules, RulesSchema } from "./gen/activeroute/v1/solver_pb";
import { listErrors, renderErrors } from "./input-errors";
import { parseCount, parseNumber, parsePositiveNumber, parseTimeOfDay } from "./parse";
import { preview } from "./preview";
import { setup, setValues } from "./setup";

export function bindField(key: string): Pick<FieldProps, "name" | "value" | "onInput" | "error"> {
  return {
    name: key,
    value: setup.value.values[key],
    onInput: (value) => setValues({ [key]: value }),
    error: renderErrors(listErrors(key)),
  };
}

export function DefinedField({ choices, parser, ...props }: FieldDefinition & FieldProps): JSX.Element {
  if (choices) return <SelectField {...props} choices={choices} />;
  const isNumeric = parser && [parseCount, parseNumber, parsePositiveNumber].includes(parser);
  return isNumeric ? <NumberField {...props} /> : <TextField {...props} />;
}

/** Shows the value that the stops file states: as the placeholder, or as a hint once the user overrides it. */
export function describeFileValue(fileValue: number | undefined, text: string | undefined): Partial<FieldProps> {
  if (!fileValue) return {};
  const formattedValue = Number(fileValue.toPrecision(8));
  return { placeholder: `${formattedValue}, from the file`, hint: text && `Overrides the file's ${formattedValue}` };
}

export function SetupField({ name, hint }: { name: FieldKey; hint?: ComponentChildren }): JSX.Element {
  const { isGeographic, rules } = preview.value!.summary;
  const definition: FieldDefinition = defineFields(isGeographic)[name];
  const ruleField = RulesSchema.fields.find((field) => name === `rules.${field.name}`);
  const fileValue = definition.parser && ruleField && rules?.[ruleField.localName as keyof Rules];
  const scale = definition.parser === parseTimeOfDay ? 3600 : (definition.scale ?? 1);
  const scaledValue = typeof fileValue === "number" ? fileValue / scale : undefined;
  const field = bindField(name);
  return <DefinedField {...definition} {...field} hint={hint} {...describeFileValue(scaledValue, field.value)} />;
}

export function FormSection(props: { name: string; title: string; children: ComponentChildren }): JSX.Element {
  return (
    <section class="card form-section" id={`section-${props.name}`} tabIndex={-1}>
      <h3>{props.title}</h3>
      {props.children}
    </section>
  );
}
