import { Folder, FolderOpen, Library } from "lucide-react";
import { useAllItems } from "@/api/queries";
import { Button, ErrorText, TextField } from "@/components";
import type { Binding } from "@/components/useForm";
import { formatNumber } from "@/i18n/format";
import { messages } from "./messages";
import "./files.css";

interface FolderTreeProps {
  kbCode: string;
  /** A path without a trailing slash. "" is the whole base. */
  selected: string;
  onSelect: (folder: string) => void;
  deleted?: boolean;
}

function Subfolders({ parent, ...props }: FolderTreeProps & { parent: string }) {
  const { kbCode, selected, onSelect, deleted } = props;
  const query = useAllItems("/ai/knowledge/kb/{kbCode}/folders", { kbCode, folder: parent, deleted });
  if (query.error) return <ErrorText error={query.error} />;
  return (
    <ul>
      {query.data?.map(({ path, files }) => {
        const isExpanded = `${selected}/`.startsWith(`${path}/`);
        return (
          <li key={path}>
            <Button
              variant="quiet"
              icon={isExpanded ? FolderOpen : Folder}
              aria-current={path === selected}
              onClick={() => onSelect(path)}
            >
              <span className="truncate">{path.split("/").at(-1)}</span>{" "}
              <span className="muted small">{formatNumber(files)}</span>
            </Button>
            {isExpanded && <Subfolders {...props} parent={path} />}
          </li>
        );
      })}
    </ul>
  );
}

export function FolderTree(props: FolderTreeProps) {
  return (
    <nav className="folder-tree" aria-label={messages.folders}>
      <Button variant="quiet" icon={Library} aria-current={props.selected === ""} onClick={() => props.onSelect("")}>
        {messages.allFiles}
      </Button>
      <Subfolders {...props} parent="" />
    </nav>
  );
}

/** Picks an existing folder, or takes the path of one that does not exist yet. */
export function FolderField({ kbCode, hint, ...binding }: Binding<string> & { kbCode: string; hint: string }) {
  return (
    <div className="folder-picker stack compact">
      <TextField {...binding} label={messages.folder} hint={hint} />
      <FolderTree kbCode={kbCode} selected={binding.value} onSelect={binding.onChange} />
    </div>
  );
}
