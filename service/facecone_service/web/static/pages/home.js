import { api, hasModel, hasScope, session } from "../api.js";
import { createButton, createHeading } from "../components.js";
import { h } from "../dom.js";
import { showEnrollmentDialog } from "../enrollment.js";
import { formatCount } from "../format.js";
import { buildPageUrl, refreshPage } from "../navigation.js";
import { createUploader } from "../upload.js";

/** Return the three onboarding steps, with the completed ones marked. */
export async function renderHomePage() {
  if (!hasModel()) return renderVectorGallerySummary();
  const { people: personCount, model } = session.gallery;
  const [latestScan] = (await api.get("scans", { limit: 1 })).items;
  const addPerson = async () => (await showEnrollmentDialog()) && refreshPage();
  const enrollmentStatus = personCount
    ? `${formatCount(personCount, "person is", "people are")} enrolled.`
    : "A photo or two is enough. You can also skip this, and name people after a scan.";
  return [
    createHeading(
      "Who is in your video?",
      "facecone follows each face, and names it from all its frames together.",
    ),
    h(
      "ol.steps",
      createStep(
        "Add a person",
        personCount > 0,
        h("p.muted", enrollmentStatus),
        hasScope("enroll") &&
          createButton("Add a person", addPerson, personCount ? "plain" : "primary"),
      ),
      createStep("Drop a video", Boolean(latestScan), createUploader()),
      createStep(
        "See who is in it",
        latestScan?.state === "done",
        h("p.muted", "You get a timeline with a lane for each person. Strangers stay unnamed."),
        latestScan &&
          h(
            "a.button.primary",
            { href: buildPageUrl("/scans", { id: latestScan.id }) },
            "Open the latest scan",
          ),
      ),
    ),
    h(
      "p.muted",
      "Model: ",
      h("strong", model),
      ". All of this is also in the ",
      h("a", { href: "/docs" }, "API"),
      ".",
    ),
  ];
}

function renderVectorGallerySummary() {
  const { name, people: personCount, width } = session.gallery;
  return [
    createHeading(name, `${formatCount(personCount, "person", "people")} · vectors of ${width} numbers`),
    h(
      ".card.stack",
      h("h2", "This gallery holds vectors alone"),
      h(
        "p.muted",
        "Another program computes the faces' vectors, and enrolls and identifies people through the ",
        h("a", { href: "/docs" }, "API"),
        ". Here you can rename, merge and erase those people.",
      ),
      hasScope("enroll") &&
        h(".actions", h("a.button.primary", { href: buildPageUrl("/people") }, "Show the people")),
    ),
  ];
}

const createStep = (title, isDone, ...content) =>
  h(
    `li.card.stack${isDone ? ".done" : ""}`,
    h("h2", title, isDone && h("span.visually-hidden", " (done)")),
    content,
  );
