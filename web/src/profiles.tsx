// Shows what the form remembers from earlier files.
import type { JSX } from "preact";
import { formatDateTime } from "./format";
import { applyProfile, clearProfileValues, inputFiles, type Profile, profileNotice, profiles } from "./setup";
import { deleteProfile, hasStorageFailed } from "./setup-storage";

const partPatterns = {
  columns: /^role:/,
  depot: /^depot\./,
  vehicles: /^(capacity:|fleet_mode|rules\.vehicles)/,
  rules: /^(rules\.(?!vehicles)|options\.)/,
};

function describeProfile({ values, stopsFileName, saveTime }: Profile): string {
  const keys = Object.keys(values);
  const parts = Object.entries(partPatterns).flatMap(([part, pattern]) =>
    keys.some((key) => pattern.test(key)) ? part : [],
  );
  return `${new Intl.ListFormat("en-GB").format(parts)} of ${stopsFileName} (${formatDateTime(new Date(saveTime))})`;
}

export function ProfileNotice(): JSX.Element | null {
  if (hasStorageFailed.value) return <p class="warning">This browser can't save the form, so a reload empties it.</p>;
  if (!profileNotice.value) return null;
  const { profile, isApplied } = profileNotice.value;
  const forgetProfile = (): void => {
    clearProfileValues();
    deleteProfile(profile);
  };
  return (
    <p class="warning profile-notice" role="status">
      <span>
        {isApplied
          ? `Filled in with the ${describeProfile(profile)}. Check them below.`
          : `The ${describeProfile(profile)} have not been applied to this file.`}
      </span>
      <button type="button" onClick={isApplied ? forgetProfile : () => applyProfile(profile)}>
        {isApplied ? "Clear them" : "Use them"}
      </button>
    </p>
  );
}

/** Displayed until a file is chosen. */
export function ProfileList(): JSX.Element | null {
  if (inputFiles.value.stops || !profiles.value.length) return null;
  return (
    <section class="card profile-list">
      <h3>Remembered in this browser</h3>
      <p class="muted">A file with the same headings gets the same setup.</p>
      {profiles.value.map((profile) => (
        <p class="profile-notice" key={profile.layout}>
          <span>The {describeProfile(profile)}</span>
          <button type="button" onClick={() => deleteProfile(profile)}>
            Forget
          </button>
        </p>
      ))}
    </section>
  );
}
