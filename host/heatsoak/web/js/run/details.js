// The parts of the run page that its first charts do without. They are run afterwards.
export { actions } from "./actions.js";
export { captureItems, captureList, capturePanels, captureVerdict, viewOf } from "./captures.js";
export { failureItems, failureList } from "./failures.js";
export { Notes } from "./notes.js";
export { NxCards, queueWork } from "./nx.js";
export { placeCapture } from "./placing.js";
export { sceneTable } from "./scenes.js";
export { describeSelection } from "./selection.js";
