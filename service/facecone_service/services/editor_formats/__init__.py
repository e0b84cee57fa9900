"""The formats that video editors import: CMX 3600 EDL, FCPXML, OpenTimelineIO and SubRip."""
