import { defineMessages } from "@/i18n/catalog";

export const messages = defineMessages({
  answer: { en: "Answer", zh: "回答" },
  badHeader: {
    en: "The first line must name the columns question and answers.",
    zh: "第一行必须包含 question 和 answers 两列。",
  },
  correct: { en: "Correct", zh: "正确" },
  deleteRun: { en: "The run of {time} is removed from this browser.", zh: "将从此浏览器中移除 {time} 的评测记录。" },
  description: {
    en: "Ask a list of questions, and compare the answers with the text that you expect. This stays out of hit analysis.",
    zh: "批量提问，并将回答与期望的文本进行比较。评测不计入命中分析。",
  },
  expected: { en: "Expected", zh: "期望内容" },
  loadFile: { en: "Load a CSV file", zh: "载入 CSV 文件" },
  newRun: { en: "New run", zh: "新建评测" },
  noAnswerExpected: { en: "No answer", zh: "不应回答" },
  noRuns: { en: "Not run yet.", zh: "尚未运行。" },
  progress: { en: "{done} of {total} asked", zh: "已提问 {done} / {total}" },
  questions: { en: "Questions (CSV)", zh: "问题列表（CSV）" },
  questionsHint: {
    en: "Separate alternative answers with “;”. Leave the answer empty for a question that should get no evidence.",
    zh: "多个可接受的答案用“;”分隔。不应得到回答的问题请将答案留空。",
  },
  questionCount: { en: "Questions", zh: "问题数" },
  refused: { en: "Rightly refused", zh: "正确拒答" },
  result: { en: "Result", zh: "结果" },
  run: { en: "Run", zh: "运行" },
  runs: { en: "Runs", zh: "评测记录" },
  runsHint: { en: "The last 20 runs are kept in this browser.", zh: "最近 20 次评测保存在此浏览器中。" },
  started: { en: "Started", zh: "开始时间" },
  trace: { en: "Trace", zh: "回答过程" },
  wrong: { en: "Wrong", zh: "错误" },
});

export const verdictMessages = defineMessages({
  correct: { en: "Correct", zh: "正确" },
  missed: { en: "Not answered", zh: "未回答" },
  refused: { en: "Rightly refused", zh: "正确拒答" },
  wrong: { en: "Wrong", zh: "错误" },
});
