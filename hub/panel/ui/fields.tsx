import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";

/** For text that is not prose, which a phone must not capitalise or correct. */
export const VERBATIM = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: false } as const;

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  /** Draws the control, given the attributes that tie it to its label and hint. */
  children(control: { id: string; "aria-describedby": string }): ComponentChildren;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": `${id}-hint` })}
      <small id={`${id}-hint`}>{hint}</small>
    </div>
  );
}

export interface Choice<Value extends string> {
  value: Value;
  label: ComponentChildren;
  detail?: ComponentChildren;
  disabled?: boolean;
}

interface ChoicesProps<Value extends string> {
  legend: string;
  choices: readonly Choice<Value>[];
  value: Value | undefined;
  onChange(value: NoInfer<Value>): void;
}

/** Radio buttons, drawn as tiles. */
export function Choices<Value extends string>({ legend, choices, value, onChange }: ChoicesProps<Value>) {
  const name = useId();
  return (
    <fieldset class="field">
      <legend>{legend}</legend>
      <div class="choices">
        {choices.map((choice) => (
          <label class="choice" key={choice.value}>
            <input
              type="radio"
              name={name}
              checked={choice.value === value}
              disabled={choice.disabled}
              onChange={() => onChange(choice.value)}
            />
            <strong>{choice.label}</strong>
            {choice.detail && <small>{choice.detail}</small>}
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** What was typed into a named field, or `undefined` when it was left blank. */
export function textOf(fields: FormData, name: string): string | undefined {
  return String(fields.get(name) ?? "").trim() || undefined;
}
