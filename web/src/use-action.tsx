// Runs the request of a button at most once at a time, and displays its error.
import { Code, type ConnectError } from "@connectrpc/connect";
import { type Signal, useSignal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { handleRpcError } from "./api";
import { InputErrorSchema } from "./gen/activeroute/v1/solver_pb";
import { listedJobs, refreshJobList } from "./list";

type ClickHandler = (event: MouseEvent) => void;

/** Ignores the second click of a double click, which may land on a button that has replaced the first one. */
export function ignoreRepeatedClick(handler: ClickHandler): ClickHandler {
  return (event) => void (event.detail < 2 && handler(event));
}

export interface Action {
  isBusy: Signal<boolean>;
  error: Signal<ConnectError | undefined>;
  createClickHandler: (request: () => Promise<unknown>) => ClickHandler;
}

export function useAction(): Action {
  const isBusy = useSignal(false);
  const error = useSignal<ConnectError>();
  const runRequest = async (request: () => Promise<unknown>): Promise<void> => {
    if (isBusy.value) return;
    isBusy.value = true;
    error.value = undefined;
    try {
      await request();
      void refreshJobList();
    } catch (cause) {
      error.value = handleRpcError(cause);
    }
    isBusy.value = false;
  };
  // The job list is polled, so a new one shows that the server is available again.
  useEffect(
    () =>
      listedJobs.subscribe(() => {
        if (error.peek()?.code === Code.Unavailable) error.value = undefined;
      }),
    [],
  );
  return { isBusy, error, createClickHandler: (request) => ignoreRepeatedClick(() => runRequest(request)) };
}

export function ActionError({ action }: { action: Action }): JSX.Element | null {
  const error = action.error.value;
  if (!error) return null;
  const messages = error.findDetails(InputErrorSchema).map(({ message }) => message);
  return (
    <div class="error" role="alert">
      <ul>
        {(messages.length ? messages : [error.rawMessage]).map((message) => (
          <li>{message}</li>
        ))}
      </ul>
    </div>
  );
}
