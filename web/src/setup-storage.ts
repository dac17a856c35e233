// Saves the form in IndexedDB: a draft for each tab, which survives a reload, and a profile for each layout.
import { effect, signal } from "@preact/signals";
import { getToken } from "./api";
import { createProfile, inputFiles, type Profile, profileNotice, profiles, setup } from "./setup";

/** A draft holds the user's orders, so that of a closed tab is deleted at the first page load after this time. */
const draftLifetimeMilliseconds = 12 * 3600_000;
const draftSignals = { inputFiles, setup, profileNotice };

export const isSetupRestored = signal(false);
export const hasStorageFailed = signal(false);

/** Separates the records of a browser's users. It is a 32-bit hash, so that the token itself is not stored. */
function getOwnerKey(): number {
  return [...getToken()].reduce((hash, character) => Math.imul(hash, 31) + character.charCodeAt(0), 0);
}

type DraftKey = [kind: "draft", creationTime: number, ownerKey: number, signalName: string];

function getDraftKey(name: string): DraftKey {
  const draftId = sessionStorage.getItem("draftId") ?? String(Date.now());
  sessionStorage.setItem("draftId", draftId);
  return ["draft", Number(draftId), getOwnerKey(), name];
}

const getProfileKey = (layout: string | []): IDBValidKey => ["profile", getOwnerKey(), layout];

let databasePromise: Promise<IDBDatabase> | undefined;

function openDatabase(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("activeroute");
    request.onupgradeneeded = () => request.result.createObjectStore("setup");
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Returns the result of operation once it is committed. A failure sets hasStorageFailed. */
async function runTransaction<T>(operation: (store: IDBObjectStore) => IDBRequest<T>): Promise<T | undefined> {
  try {
    databasePromise ??= openDatabase();
    const transaction = (await databasePromise).transaction("setup", "readwrite");
    const request = operation(transaction.objectStore("setup"));
    transaction.commit();
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return request.result;
  } catch {
    hasStorageFailed.value = true;
    return undefined;
  }
}

/** Deletes the current token's drafts, including those of other and of closed tabs. */
export async function deleteDrafts(): Promise<void> {
  const keys = await runTransaction((store) => store.getAllKeys(IDBKeyRange.bound(["draft"], ["draft", Infinity])));
  for (const key of (keys ?? []) as DraftKey[])
    if (key[2] === getOwnerKey()) await runTransaction((store) => store.delete(key));
}

function listOtherProfiles(layout: string): Profile[] {
  return profiles.peek().filter((profile) => profile.layout !== layout);
}

export function deleteProfile({ layout }: Profile): void {
  profiles.value = listOtherProfiles(layout);
  void runTransaction((store) => store.delete(getProfileKey(layout)));
}

function saveProfile(): void {
  const profile = createProfile();
  if (!profile) return;
  profiles.value = [profile, ...listOtherProfiles(profile.layout)];
  void runTransaction((store) => store.put(profile, getProfileKey(profile.layout)));
}

async function restoreSetup(): Promise<void> {
  const profileRange = IDBKeyRange.bound(getProfileKey(""), getProfileKey([]));
  const savedProfiles = await runTransaction<Profile[]>((store) => store.getAll(profileRange));
  profiles.value = savedProfiles?.sort((a, b) => b.saveTime - a.saveTime) ?? [];
  for (const [name, draftSignal] of Object.entries(draftSignals))
    draftSignal.value = (await runTransaction((store) => store.get(getDraftKey(name)))) ?? draftSignal.value;
  const expiredRange = IDBKeyRange.bound(["draft"], ["draft", Date.now() - draftLifetimeMilliseconds]);
  await runTransaction((store) => store.delete(expiredRange));
}

/** Restores the setup, and from then on saves each change. It needs the token, and so runs after authentication. */
export async function startSetupStorage(): Promise<void> {
  await restoreSetup();
  for (const [name, draftSignal] of Object.entries(draftSignals))
    effect(() => {
      const { value } = draftSignal;
      void runTransaction((store) => store.put(value, getDraftKey(name)));
    });
  effect(saveProfile);
  isSetupRestored.value = true;
}
