import { api } from "../api.js";
import { createFaceImage } from "../components.js";
import { showDialog, showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatCount, formatTrackTime, splitSourcePath } from "../format.js";
import { createPagedList } from "../lists.js";
import { buildMomentUrl } from "../moments.js";

const PAGE_SIZE = 48;

/** Show the tracks of the group at `path`. Resolves to the new group if the user splits it. */
export async function showGroupDialog(path) {
  const group = await api.get(path);
  const canSplit = group.size > 1;
  const query = { group_id: group.id, order: "evidence", limit: PAGE_SIZE };
  const renderTrack = (track) => createTrackOption(track, canSplit);
  const list = await createPagedList("ul.grid.small.group-tracks", "tracks", query, renderTrack);
  const title = `Group of ${formatCount(group.size, "track")}`;
  if (!canSplit) return showDialog(title, () => list);
  const splitGroup = () => {
    const trackIds = [...list.querySelectorAll(":checked")].map(({ value }) => value);
    if (!trackIds.length || trackIds.length === group.size)
      throw new Error("Select some of the faces, but not all of them.");
    return api.post(`${path}/split`, { track_ids: trackIds });
  };
  const hint = h("p.muted", "Select the faces that are somebody else.");
  return showFormDialog(title, [hint, list], "Move to a new group", splitGroup);
}

function createTrackOption(track, isSelectable) {
  const [filename, time] = [splitSourcePath(track.source)[1], formatTrackTime(track)];
  const checkboxAttributes = {
    type: "checkbox",
    value: track.id,
    "aria-label": `${filename}, ${time}`,
  };
  const image = createFaceImage(track.face_id);
  return h(
    "li",
    isSelectable ? h("label", image, h("input", checkboxAttributes)) : image,
    h("a.tile", { href: buildMomentUrl(track) }, h("strong", time), h("span.muted", filename)),
  );
}
