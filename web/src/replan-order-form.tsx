import { useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { CoordinateFields, type FieldProps, NumberField, SelectField, TextField, TimeField } from "./fields";
import { formatNumber, getDimensionUnit } from "./format";
import { FieldParser } from "./parse";
import { type OrderText, updateDraft } from "./replan-draft";
import { computeMedianService, getServiceScale, listLoadDimensions, parseOrder } from "./replan-order";
import { hasTravelTimes, listLockChoices, type ReplanProps } from "./replan-props";
import { StopName, StopPicker } from "./stop-picker";

type BindField = (key: string) => Pick<FieldProps, "value" | "onInput"> & { error: string | undefined };

/** The form of an order to add. It has an optional field only if the problem uses that feature. */
export function OrderForm(props: ReplanProps & { text: OrderText; onClose: () => void }): JSX.Element {
  const { problem, draft, text, onClose } = props;
  const errors = useSignal(new Map<string, string>());
  const formRef = useRef<HTMLFormElement>(null);
  useLayoutEffect(
    () => formRef.current!.querySelector<HTMLElement>(errors.value.size ? '[aria-invalid="true"]' : "input")?.focus(),
    [errors.value],
  );
  const bindField: BindField = (key) => ({
    value: text[key],
    onInput: (value) => {
      errors.value.delete(key);
      updateDraft(draft, { orderForm: { ...draft.value.orderForm, [key]: value } });
    },
    error: errors.value.get(key),
  });
  const addOrder = (event: SubmitEvent): void => {
    event.preventDefault();
    const parser = new FieldParser();
    const { id = "" } = parseOrder(problem, text, parser);
    if (id && (problem.ids.includes(id) || draft.value.addedOrders.some((order) => order.id === id)))
      parser.errors.set("id", "Another stop has this id");
    errors.value = parser.errors;
    if (parser.errors.size) return;
    updateDraft(draft, { addedOrders: [...draft.value.addedOrders, { ...text, id }] });
    onClose();
  };
  return (
    <form ref={formRef} class="order-form" aria-label="New order" onSubmit={addOrder}>
      <div class="field-grid">
        <TextField label="Order id" {...bindField("id")} />
        {problem.attributeNames.map((name, index) => (
          <TextField label={name} {...bindField(`attribute${index}`)} />
        ))}
      </div>
      <LocationFields {...props} bindField={bindField} />
      <ConstraintFields {...props} bindField={bindField} />
      <div class="button-row">
        <button class="primary">Add the order</button>
        <button type="button" onClick={onClose}>
          Discard
        </button>
      </div>
    </form>
  );
}

function LocationFields({ problem, bindField }: ReplanProps & { bindField: BindField }): JSX.Element {
  const { value: referenceId, onInput: setReferenceId, error } = bindField("sameLocation");
  if (referenceId)
    return (
      <p>
        At the address of <StopName problem={problem} stop={problem.ids.indexOf(referenceId)} />{" "}
        <button type="button" class="link" onClick={() => setReferenceId("")}>
          Change
        </button>
      </p>
    );
  return (
    <div class="field-grid">
      {problem.coordinates && (
        <CoordinateFields
          isGeographic={problem.isGeographic}
          first={bindField("firstCoordinate")}
          second={bindField("secondCoordinate")}
        />
      )}
      <StopPicker
        problem={problem}
        label={problem.coordinates ? "Or at the address of" : "At the address of"}
        error={error}
        onPick={(stop) => setReferenceId(problem.ids[stop]!)}
      />
    </div>
  );
}

function ConstraintFields(props: ReplanProps & { bindField: BindField }): JSX.Element {
  const { problem, plan, bindField } = props;
  const { nodes, depots, ids, hasUnitlessTimes } = problem;
  const medianService = useMemo(() => computeMedianService(problem), [problem]);
  const renderAmountFields = (label: string, name: string): JSX.Element[] =>
    listLoadDimensions(problem).map((dimension) => (
      <NumberField label={label} unit={getDimensionUnit(problem, dimension)} {...bindField(name + dimension)} />
    ));
  const WindowField = hasUnitlessTimes ? NumberField : TimeField;
  const startIds = [...new Set(problem.fleet.flatMap(({ start }) => (depots.has(start) ? ids[start]! : [])))];
  return (
    <div class="field-grid">
      {renderAmountFields("Deliver", "demand")}
      {!problem.rules?.splitDelivery && renderAmountFields("Pick up", "pickup")}
      {hasTravelTimes(plan) && (
        <>
          <WindowField label="Window from" {...bindField("windowStart")} />
          <WindowField label="Window until" {...bindField("windowEnd")} />
          <NumberField
            label="Service"
            unit={hasUnitlessTimes ? "" : "min"}
            placeholder={formatNumber(medianService / getServiceScale(problem))}
            {...bindField("service")}
          />
        </>
      )}
      {nodes.some(({ priority }) => priority) && <NumberField label="Priority" {...bindField("priority")} />}
      {problem.fleet.length > 0 && <TextField label="Skills" hint="Separated by commas" {...bindField("skills")} />}
      {startIds.length > 1 && (
        <SelectField
          label="Stocked at"
          choices={[["", "Any depot"], ...startIds.map((id): [string, string] => [id, id])]}
          {...bindField("depot")}
        />
      )}
      {!problem.rules?.splitDelivery && (
        <SelectField label="Vehicle" choices={listLockChoices(props, "")} {...bindField("vehicle")} />
      )}
    </div>
  );
}
