// The form's file controls, each of which takes a chosen or a dropped file.
import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useEffect } from "preact/hooks";
import { serverInfo } from "./api";
import { navigate } from "./router";
import { type FileKey, inputFiles, setAuxiliaryFile, setStopsFile } from "./setup";

/** The control that a file being dragged would go to. */
const dropTarget = signal<FileKey>();
/** Why the last selection was not taken. */
export const selectionError = signal<{ key: FileKey; message: string }>();

async function selectFile(key: FileKey, [file, ...otherFiles]: File[]): Promise<void> {
  if (!file) return;
  const maxBytes = Number(serverInfo.value?.maxRequestBytes);
  const reject = (message: string): void => void (selectionError.value = { key, message });
  if (otherFiles.length) return reject("Drop one file at a time. A fleet and a matrix have controls of their own.");
  if (file.size > maxBytes) return reject(`${file.name} is over this server's limit of ${maxBytes / 2 ** 20} MiB.`);
  const buffer = await file.arrayBuffer().catch(() => reject(`${file.name} can't be read.`));
  if (!buffer) return;
  selectionError.value = undefined;
  const inputFile = { name: file.name, content: new Uint8Array(buffer) };
  if (key === "stops") setStopsFile(inputFile);
  else setAuxiliaryFile(key, inputFile);
}

/** Sends a dropped file to the control under the pointer, and from anywhere else on the page to the stops. */
export function useFileDrop(): void {
  useEffect(() => {
    const handleDragEvent = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      const control = event.target instanceof Element ? event.target.closest<HTMLElement>("[data-file-key]") : null;
      const key = (control?.dataset.fileKey ?? "stops") as FileKey;
      dropTarget.value = event.type === "dragover" ? key : undefined;
      if (event.type !== "drop") return;
      navigate({});
      void selectFile(key, [...event.dataTransfer.files]);
    };
    const listenerController = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, handleDragEvent, { signal: listenerController.signal });
    return () => listenerController.abort();
  }, []);
}

interface FilePickerProps {
  fileKey: FileKey;
  label: string;
  prompt: string;
  description: ComponentChildren;
}

export function FilePicker({ fileKey, label, prompt, description }: FilePickerProps): JSX.Element {
  const file = inputFiles.value[fileKey];
  const handleChange = (event: Event): void => {
    const input = event.currentTarget as HTMLInputElement;
    void selectFile(fileKey, [...input.files!]);
    input.value = ""; // Lets the change event fire again for the same file, once it is corrected.
  };
  return (
    <div class="file-picker" data-file-key={fileKey}>
      <label class={dropTarget.value === fileKey ? "drop-zone dragging" : "drop-zone"}>
        <input type="file" name={fileKey} aria-label={label} onChange={handleChange} />
        <strong>{file?.name ?? prompt}</strong>
        <span class="muted">{description}</span>
      </label>
      {file && fileKey !== "stops" && (
        <button type="button" class="link" onClick={() => setAuxiliaryFile(fileKey, undefined)}>
          Remove {file.name}
        </button>
      )}
      {selectionError.value?.key === fileKey && (
        <p class="error" role="alert">
          {selectionError.value.message}
        </p>
      )}
    </div>
  );
}

export function SampleLink({ name, content, children }: SampleLinkProps): JSX.Element {
  return (
    <a class="link" download={name} href={`data:text/csv,${encodeURIComponent(`\ufeff${content}`)}`}>
      {children}
    </a>
  );
}

interface SampleLinkProps {
  name: string;
  content: string;
  children: string;
}
