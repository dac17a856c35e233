import "leaflet/dist/leaflet.css";
import "uplot/dist/uPlot.min.css";
import "./style.css";
import { effect } from "@preact/signals";
import { type JSX, render } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { authenticate, getToken, isServerUnreachable, isTokenRejected, isUnauthenticated, serverInfo } from "./api";
import { useFileDrop } from "./file-picker";
import { NewJobForm } from "./form";
import { JobView, Notice } from "./job";
import { JobList } from "./list";
import { pageLocation } from "./router";
import { deleteDrafts, isSetupRestored, startSetupStorage } from "./setup-storage";
import { isDarkTheme, toggleTheme } from "./theme";

function TokenForm(): JSX.Element {
  const submitToken = (event: SubmitEvent): void => {
    event.preventDefault();
    void authenticate(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
  };
  return (
    <form class="card token" onSubmit={submitToken}>
      <h2>This server needs a token</h2>
      <p class="muted">Its operator has one. It is kept in this tab, until the tab is closed.</p>
      <label>
        Token
        <input
          name="token"
          type="password"
          required
          autofocus
          autocomplete="off"
          pattern="\s*[!-~]+\s*"
          title="One word, with no name before it"
        />
      </label>
      {isServerUnreachable.value && (
        <p class="warning" role="status">
          The server can't be reached. This page is retrying.
        </p>
      )}
      {isTokenRejected.value && (
        <p class="error" role="alert">
          The server did not accept that token.
        </p>
      )}
      <button class="primary">Continue</button>
    </form>
  );
}

/** The link or button that opened the view may be far below it, and hash navigation keeps the scroll position. */
function scrollToView(view: HTMLElement): void {
  view.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function Workspace(): JSX.Element {
  const { jobId } = pageLocation.value;
  const mainRef = useRef<HTMLElement>(null);
  useLayoutEffect(() => scrollToView(mainRef.current!), [jobId]);
  useFileDrop();
  return (
    <div class="workspace">
      <main ref={mainRef} tabIndex={-1}>
        {jobId ? <JobView key={jobId} id={jobId} /> : isSetupRestored.value && <NewJobForm />}
      </main>
      <aside onClick={(event) => (event.target as Element).closest("a") && scrollToView(mainRef.current!)}>
        <JobList />
      </aside>
    </div>
  );
}

async function forgetToken(): Promise<void> {
  await deleteDrafts();
  sessionStorage.removeItem("token");
  location.reload();
}

function App(): JSX.Element {
  const hasAccess = serverInfo.value && !isUnauthenticated.value;
  return (
    <>
      <header class="app-bar">
        <h1>
          <a href="#/">
            <img src="icon.svg" alt="" width={26} height={26} />
            activeroute
          </a>
        </h1>
        {hasAccess && (
          <>
            <a class="new-job" href="#/">
              New job
            </a>
            <button class="jobs-shortcut" onClick={() => document.querySelector<HTMLElement>("nav.jobs")?.focus()}>
              Jobs
            </button>
          </>
        )}
        {hasAccess && getToken() && <button onClick={() => void forgetToken()}>Forget the token</button>}
        <button onClick={toggleTheme}>
          {isDarkTheme.value ? "Light" : "Dark"}
          <span class="desktop-only"> theme</span>
        </button>
      </header>
      {isUnauthenticated.value ? (
        <TokenForm />
      ) : serverInfo.value ? (
        <Workspace />
      ) : (
        isServerUnreachable.value && (
          <Notice title="Waiting for the server" isBusy>
            It does not respond. This page is retrying.
          </Notice>
        )
      )}
    </>
  );
}

render(<App />, document.getElementById("app")!);
const stopWaiting = effect(() => {
  if (!serverInfo.value) return;
  stopWaiting();
  void startSetupStorage();
});
void authenticate();
