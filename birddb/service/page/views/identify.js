// Identify: an upload, its answer, and making a reference of it.

import { discard, post, postForm } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { clock, line } from "../lib/format.js";
import { stop } from "../lib/player.js";
import { decided, session } from "../lib/session.js";
import { candidatesOf, verdictOf } from "../parts/candidates.js";
import { eventsOf, summaryOf } from "../parts/events.js";
import { icon } from "../parts/icons.js";
import { pickSpecies } from "../parts/picker.js";
import { questionForm } from "../parts/question.js";
import { sonogram } from "../parts/sonogram.js";
import { complain, empty, load, toast, working } from "../parts/states.js";

const results = h("section.results", { "aria-label": "Answer" });
// These outlast the view, so that looking a species up does not lose the answer.
let question, view, file, upload;

function forgetUpload() {
  if (upload) discard(`uploads/${upload.id}`);
  upload = null;
}

/** Ask about the file, sending it first if the service does not have it, or no longer does. */
async function about(path, values, signal) {
  if (upload) {
    try {
      return await postForm(path, { upload: upload.id, ...values }, signal);
    } catch (error) {
      if (error.status !== 404) throw error;
    }
  }
  const { most_upload_mb } = session.overview;
  if (file.size > most_upload_mb * 1e6) {
    throw new Error(`${file.name} is over the limit of ${most_upload_mb} MB. Send a part of it.`);
  }
  upload = await postForm("uploads", { file }, signal);
  return postForm(path, { upload: upload.id, ...values }, signal);
}

async function add(species, seconds = {}) {
  const { mode, no_context, ...details } = question.values();
  const values = { ...details, ...seconds, species, by: session.name };
  const { name } = file;
  const decision = decided(await about("recordings", values));
  const undo = () => post(`decisions/${decision.id}/undo`).then(decided).then(ask, complain);
  const told = [`${name} is now a reference for ${decision.scientific_name}.`, ...decision.notes];
  toast(told.join(" "), { action: ["Undo", undo] });
  if (mode === "identify") ask();
}

async function addAsOther() {
  const species = await pickSpecies("Add as a reference for");
  if (species) await add(species);
}

async function answer(signal) {
  const { mode, recordist, licence, ...values } = question.values();
  const found = await about(mode, values, signal);
  const { id, duration_s } = upload;
  const query = { source: `uploads/${id}`, title: "Your recording", duration_s };
  const legend = h("span");
  const whole = sonogram({
    source: query.source,
    start: 0,
    end: duration_s,
    title: upload.file,
    detail: legend,
    tall: true,
  });
  const mark = (marks, name) => {
    whole.mark(marks);
    fill(
      legend,
      line(clock(duration_s, 1), name && marks.length && `evidence for ${name} is marked`),
    );
  };
  mark([]);
  const actions = { mark, add: session.canWrite && add };
  const top = (verdict) => {
    const other =
      actions.add && button(".small", working(addAsOther), icon("plus"), "Add as a reference…");
    return h("div.card.whole", {}, h("div.spread", {}, verdict, other), whole);
  };
  if (mode === "detect")
    return [top(summaryOf(found.items)), eventsOf(found.items, query, actions)];
  let bySound = found.candidates.find((candidate) => candidate.audio_rank === 1);
  if (!bySound && found.candidates.length) {
    [bySound] = (await about(mode, { no_context: true, top: 1 }, signal)).candidates;
  }
  return [top(verdictOf(found, bySound)), candidatesOf(found, query, actions)];
}

function ask() {
  stop();
  if (file) load(results, `Listening to ${file.name}…`, answer);
}

function invitation() {
  if (session.overview.recordings) {
    return empty(
      "Which bird is that?",
      "Give birddb a recording. Each answer comes with the seconds of the library's own references",
      " that it rests on, so you can see and hear why.",
    );
  }
  return empty(
    "The library is empty",
    "Add labelled recordings with `birddb ingest`",
    session.canWrite ? ", or choose one here and add it as a reference." : ".",
  );
}

export function identifyView(_, signal) {
  question ??= questionForm({
    chosen(newFile) {
      forgetUpload();
      file = newFile;
      fill(results);
      ask();
    },
    changed: ask,
  });
  view ??= h("div.identify", {}, h("h1.unseen", {}, "Identify"), question.form, results);
  question.listen(signal);
  if (!file) fill(results, invitation());
  return view;
}

addEventListener("pagehide", forgetUpload);
