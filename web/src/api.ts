// gRPC-Web clients generated from the public proto files. All API requests go through them.
import { Code, ConnectError, createClient, type Interceptor } from "@connectrpc/connect";
import { createGrpcWebTransport } from "@connectrpc/connect-web";
import { signal } from "@preact/signals";
import { JobService } from "./gen/activeroute/v1/jobs_pb";
import { type GetInfoResponse, SolverService } from "./gen/activeroute/v1/solver_pb";

/** The GetInfo response; undefined until authentication succeeds. */
export const serverInfo = signal<GetInfoResponse>();
/** True while the server responds with UNAUTHENTICATED. */
export const isUnauthenticated = signal(false);
/** True if the server has responded with UNAUTHENTICATED to the stored token. */
export const isTokenRejected = signal(false);
/** True from a call that gets no response until one succeeds, as the polling of the job list then does. */
export const isServerUnreachable = signal(false);

export function getToken(): string {
  return sessionStorage.getItem("token") ?? "";
}

const authInterceptor: Interceptor = (next) => (request) => {
  if (getToken()) request.header.set("Authorization", `Bearer ${getToken()}`);
  return next(request);
};

const reachabilityInterceptor: Interceptor = (next) => async (request) => {
  const response = await next(request);
  isServerUnreachable.value = false;
  return response;
};

const transport = createGrpcWebTransport({
  baseUrl: new URL(".", location.href).href,
  interceptors: [authInterceptor, reachabilityInterceptor],
});
export const jobClient = createClient(JobService, transport);
export const solverClient = createClient(SolverService, transport);

/** Converts cause to a ConnectError, and sets isUnauthenticated or isServerUnreachable accordingly. */
export function handleRpcError(cause: unknown): ConnectError {
  const error = ConnectError.from(cause);
  if (error.code === Code.Unauthenticated) {
    isUnauthenticated.value = true;
    isTokenRejected.value = getToken() !== "";
  }
  if (error.code !== Code.Unknown) return error;
  isServerUnreachable.value = true;
  return new ConnectError("The server can't be reached.", Code.Unavailable);
}

/** Reports whether error is transient. An interrupted stream can end with any of these codes. */
export function isRetryable(error: ConnectError): boolean {
  return [Code.Unavailable, Code.Internal, Code.Canceled, Code.DeadlineExceeded, Code.ResourceExhausted].includes(
    error.code,
  );
}

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Stores token (default: the stored one), and retries GetInfo until the server accepts or rejects it. */
export async function authenticate(token: string = getToken()): Promise<void> {
  sessionStorage.setItem("token", token);
  isTokenRejected.value = false;
  for (;;) {
    try {
      serverInfo.value = await solverClient.getInfo({});
      isUnauthenticated.value = isServerUnreachable.value = false;
      return;
    } catch (cause) {
      isServerUnreachable.value = handleRpcError(cause).code !== Code.Unauthenticated;
      if (!isServerUnreachable.value) return;
      await sleep(1000);
    }
  }
}

/** crypto.randomUUID is not available over plain HTTP. */
export function createIdempotencyKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
