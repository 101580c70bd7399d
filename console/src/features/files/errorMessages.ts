import { defineMessages } from "@/i18n/catalog";

/** The causes of refused uploads, failed imports and import warnings. */
export const fileErrorMessages = defineMessages({
  ARCHIVE_FILES_DELETED: {
    en: "Files that the archive no longer contains were deleted. They can be restored.",
    zh: "压缩包中已不存在的文件已被删除，可以恢复。",
  },
  ARCHIVE_FILES_KEPT: {
    en: "Some files that the archive no longer contains were kept. Delete them if they are obsolete.",
    zh: "压缩包中已不存在的部分文件仍被保留，如已过时请手动删除。",
  },
  CHART_UNREADABLE: { en: "The values of a chart could not be read.", zh: "无法读取图表中的数值。" },
  CONTENT_LOST: { en: "The stored content is missing. Upload the file again.", zh: "已存储的内容丢失，请重新上传。" },
  CONVERSION_FAILED: {
    en: "The file could not be converted. Save it in a current format.",
    zh: "文件转换失败，请另存为较新的格式。",
  },
  CREDENTIAL_FILE: {
    en: "The file contains a private key or credentials, so it is not imported.",
    zh: "文件包含私钥或凭据，不予导入。",
  },
  DIGEST_MISMATCH: {
    en: "The file changed during the upload. Add it again.",
    zh: "文件在上传期间发生了变化，请重新添加。",
  },
  EDITS_NOT_MERGED: {
    en: "Edits to the text could not be carried over. Parse it again and discard the edits.",
    zh: "无法保留对文本的修改，请重新解析并放弃修改。",
  },
  EMBEDDING_FAILED: { en: "The last attempt to embed failed.", zh: "最近一次向量化失败。" },
  EMPTY_FILE: { en: "The file is empty.", zh: "文件为空。" },
  FILE_DAMAGED: {
    en: "The file, or a part of it, is damaged. Save it again and upload the new copy.",
    zh: "文件或其中一部分已损坏，请重新保存后上传。",
  },
  FILE_ENCRYPTED: {
    en: "The file is encrypted. Remove the protection and upload it again.",
    zh: "文件已加密，请去除保护后上传。",
  },
  FILE_TOO_LARGE: { en: "The file exceeds the size limit. Split it.", zh: "文件超过大小限制，请拆分。" },
  GRANT_NOT_ENFORCED: {
    en: "This base is open to all viewers. Change its access mode in its settings first.",
    zh: "此知识库对所有查看者开放，请先在设置中修改访问模式。",
  },
  IMAGE_TOO_LARGE: { en: "The image has too many pixels.", zh: "图片像素过多。" },
  INVALID_CSV: { en: "The file is not valid CSV.", zh: "文件不是有效的 CSV。" },
  INVALID_JSON: { en: "The file is not valid JSON.", zh: "文件不是有效的 JSON。" },
  INVALID_NAME: { en: "The file's name is not accepted.", zh: "文件名无效。" },
  INVALID_QUERY: { en: "The query could not be run.", zh: "无法执行此查询。" },
  INVALID_TOML: { en: "The file is not valid TOML.", zh: "文件不是有效的 TOML。" },
  INVALID_XML: { en: "The file is not valid XML.", zh: "文件不是有效的 XML。" },
  INVALID_YAML: { en: "The file is not valid YAML.", zh: "文件不是有效的 YAML。" },
  LIBREOFFICE_MISSING: {
    en: "This format needs LibreOffice on the server. Save the file in a current format.",
    zh: "此格式需要服务器安装 LibreOffice，请另存为较新的格式。",
  },
  MEMORY_LIMIT: { en: "Reading the file took too much memory. Split it.", zh: "读取文件所需内存过多，请拆分。" },
  NAME_TAKEN: { en: "Another file has this name.", zh: "已有同名文件。" },
  NESTED_TOO_DEEPLY: { en: "The file's content is nested too deeply.", zh: "文件内容嵌套过深。" },
  NO_EXTRACTED_TEXT: { en: "There is no text until the file is ready.", zh: "文件就绪后才会有文本。" },
  NO_SUCH_PAGE: { en: "The file has no such page.", zh: "文件中没有这一页。" },
  NO_TEXT: { en: "The file has no text that can be indexed.", zh: "文件中没有可索引的文本。" },
  OCR_DISABLED: {
    en: "Scanned pages were not read. Turn on OCR in the base's settings.",
    zh: "未识别扫描页，请在知识库设置中开启 OCR。",
  },
  ORIGINAL_WITHHELD: {
    en: "The original contains text that an editor has removed.",
    zh: "原件包含已被编辑者移除的内容。",
  },
  PARSER_CRASHED: { en: "The parser failed on this file.", zh: "解析器处理此文件时出错。" },
  PARSER_UNAVAILABLE: {
    en: "The parser for this format is not installed on the server.",
    zh: "服务器未安装此格式的解析器。",
  },
  PART_OUT_OF_ORDER: { en: "The file is being uploaded elsewhere too. Retry.", zh: "该文件同时在别处上传，请重试。" },
  PASSWORD_REQUIRED: { en: "The file is locked. Enter its password.", zh: "文件有密码，请输入密码。" },
  PICTURE_NOT_DESCRIBED: { en: "A picture could not be described.", zh: "有图片未能生成描述。" },
  PICTURE_UNREADABLE: { en: "A picture could not be read. Use PNG or JPEG.", zh: "无法读取图片，请改用 PNG 或 JPEG。" },
  PROVIDER_FAILED: {
    en: "Docling could not parse the whole PDF. Retry, or choose another PDF parser.",
    zh: "Docling 未能完整解析此 PDF，请重试或改用其他 PDF 解析器。",
  },
  QUERY_MEMORY_LIMIT: { en: "The query needs too much memory.", zh: "查询所需内存过多。" },
  QUERY_TIME_LIMIT: { en: "The query took too long.", zh: "查询耗时过长。" },
  SOURCE_REPLACED: { en: "This passage has since been replaced.", zh: "该段落已被更新的内容取代。" },
  TIME_LIMIT: { en: "Reading the file took too long. Split it.", zh: "读取文件耗时过长，请拆分。" },
  TOO_MANY_CELLS: { en: "The file has too many cells. Split it.", zh: "单元格过多，请拆分。" },
  TOO_MANY_PAGES: { en: "The file has too many pages. Split it.", zh: "页数过多，请拆分。" },
  TOO_MANY_WARNINGS: { en: "Further warnings are left out.", zh: "其余警告未显示。" },
  TOO_MUCH_TEXT: { en: "The file has too much text. Split it.", zh: "文本过多，请拆分。" },
  TYPE_MISMATCH: { en: "The file's content does not match its extension.", zh: "文件内容与扩展名不符。" },
  UNKNOWN_ENCODING: {
    en: "The text encoding is unknown. Parse the file again with its encoding.",
    zh: "无法识别文本编码，请指定编码后重新解析。",
  },
  UNPACKED_TOO_LARGE: { en: "The file is too large when it is unpacked.", zh: "文件解压后过大。" },
  UNSUPPORTED_TYPE: { en: "This type of file is not supported.", zh: "不支持此文件类型。" },
  UPLOAD_INCOMPLETE: { en: "Parts of the file are missing. Retry.", zh: "文件尚未传完，请重试。" },
  UPLOAD_REFUSED: {
    en: "The last upload was refused, so the file is unchanged.",
    zh: "最近一次上传被拒绝，文件未更新。",
  },
  WRONG_ENCODING: { en: "The file does not have that text encoding.", zh: "文件的文本编码与指定的不符。" },
  WRONG_PASSWORD: { en: "The file's password is wrong.", zh: "文件密码不正确。" },
});
