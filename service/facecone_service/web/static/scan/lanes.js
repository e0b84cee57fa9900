// The timeline's layout: one lane for each person, and one for each status without a person.

const ROW_HEIGHT = 28;
const MIN_ROW_HEIGHT = 8;
const PREFERRED_MAX_LANE_HEIGHT = 112;
const LANE_PADDING = 7;
export const ROW_GAP = 2;

/**
 * Return the lanes of `tracks`, each `{ key, tracks, rowByTrack, rowHeight, top, height }` in
 * pixels. A lane's tracks are sorted by start, and those in one row do not overlap.
 */
export function computeLanes(tracks) {
  const sortedTracks = tracks.toSorted((left, right) => left.start - right.start);
  const tracksByKey = Map.groupBy(sortedTracks, (track) => track.person?.id ?? track.status);
  let bottom = 0;
  return [...tracksByKey]
    .sort(([, [left]], [, [right]]) => !left.person - !right.person)
    .map(([key, laneTracks]) => {
      const [rowByTrack, rowCount] = assignRows(laneTracks);
      const fittedHeight = Math.floor(PREFERRED_MAX_LANE_HEIGHT / rowCount);
      const rowHeight = Math.max(MIN_ROW_HEIGHT, Math.min(ROW_HEIGHT, fittedHeight));
      const [top, height] = [bottom, rowCount * rowHeight + 2 * LANE_PADDING];
      bottom += height;
      return { key, tracks: laneTracks, rowByTrack, rowHeight, top, height };
    });
}

function assignRows(tracks) {
  const [rowByTrack, rowEnds] = [new Map(), []];
  for (const track of tracks) {
    const freeRow = rowEnds.findIndex((end) => end <= track.start);
    const row = freeRow < 0 ? rowEnds.length : freeRow;
    rowEnds[row] = track.end;
    rowByTrack.set(track, row);
  }
  return [rowByTrack, rowEnds.length];
}

/** Return the seconds between `time` and `track`, which are 0 during the track. */
export const computeGap = (track, time) => Math.max(track.start - time, time - track.end, 0);

/** Return the one of `tracks` that is nearest to `time`. */
export const findNearestTrack = (tracks, time) =>
  tracks.reduce((best, track) => (computeGap(track, time) < computeGap(best, time) ? track : best));

/** Return the track that a navigation `key` selects after `track`, if there is one. */
export function findAdjacentTrack(lanes, track, key) {
  const laneIndex = lanes.findIndex(({ rowByTrack }) => rowByTrack.has(track));
  if (laneIndex < 0) return lanes[0]?.tracks[0];
  const { tracks } = lanes[laneIndex];
  const laneStep = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (laneStep) {
    const lane = lanes[laneIndex + laneStep];
    return lane && findNearestTrack(lane.tracks, track.start);
  }
  const index = tracks.indexOf(track);
  const indices = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: tracks.length - 1 };
  return tracks[indices[key]];
}
