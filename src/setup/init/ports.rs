//! `init`: finding the ports that a project listens on. One that it only connects to, such as `SMTP_PORT`, must stay.

use indexmap::IndexMap;

use super::project::Project;
use crate::config::VariableName;

const COMPOSE_FILES: [&str; 6] = [
    "compose.yaml",
    "compose.yml",
    "docker-compose.yaml",
    "docker-compose.yml",
    "compose.override.yaml",
    "docker-compose.override.yml",
];
/// In a `.env` file, only these names say that the port is the project's own.
const OWN_PORTS: [&str; 7] =
    ["PORT", "APP_PORT", "HTTP_PORT", "SERVER_PORT", "WEB_PORT", "VITE_PORT", "FLASK_RUN_PORT"];
/// Ports that are closer than this would soon meet with a step of 1.
const ROOM: u16 = 200;

pub(super) fn uses_compose(project: &Project) -> bool {
    COMPOSE_FILES.iter().any(|name| project.has(name))
}

/// The lines of `[ports]`. No worktree gets a port that the main one has.
pub(super) fn lines(project: &Project) -> Vec<String> {
    let dotenv = [".env", ".env.example", ".env.sample"]
        .iter()
        .filter_map(|name| project.text(name))
        .collect::<Vec<_>>()
        .join("\n");
    let in_dotenv = |wanted: &str| {
        let pairs = dotenv.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
        pairs
            .filter(|(key, _)| key.trim() == wanted)
            .find_map(|(_, value)| leading_port(value.trim().trim_start_matches(['"', '\''])))
    };
    let mut ports: IndexMap<String, u16> =
        OWN_PORTS.iter().filter_map(|name| Some((name.to_string(), in_dotenv(name)?))).collect();
    for compose in COMPOSE_FILES.iter().filter_map(|name| project.text(name)) {
        for (name, default) in compose.lines().filter_map(published_port) {
            ports.insert(name.to_owned(), in_dotenv(name).unwrap_or(default));
        }
    }
    let are_close = ports.values().any(|one| ports.values().filter(|other| one.abs_diff(**other) < ROOM).count() > 1);
    let step = if are_close { 10 } else { 1 };
    let line = |(name, port): (&String, &u16)| {
        Some(format!("{name} = {{ base = {}, step = {step} }}", unprivileged(*port).checked_add(step)?))
    };
    ports.iter().filter_map(line).collect()
}

/// 80 becomes 8080, as only root may listen below 1024.
fn unprivileged(port: u16) -> u16 {
    if port < 1024 { port + 8000 } else { port }
}

fn leading_port(text: &str) -> Option<u16> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok().filter(|port| *port > 0)
}

/// The variable for the host's side in a line such as `- "${DB_PORT:-5432}:5432"`, with the port that it usually has.
fn published_port(line: &str) -> Option<(&str, u16)> {
    let (address, rest) = line.trim().strip_prefix('-')?.trim_start_matches([' ', '"', '\'']).split_once("${")?;
    let (variable, inner) = rest.split_once("}:")?;
    let (name, default) =
        variable.split_once('-').map_or((variable, ""), |(name, default)| (name.trim_end_matches(':'), default));
    let is_address = address.chars().all(|c| c.is_ascii_digit() || ".:".contains(c));
    let inner =
        leading_port(inner).or_else(|| leading_port(default)).filter(|_| is_address && name.contains("PORT"))?;
    VariableName::try_from(name.to_owned()).ok().map(|_| (name, leading_port(default).unwrap_or(inner)))
}

#[cfg(test)]
mod tests {
    use super::published_port;

    #[test]
    fn only_the_hosts_side_of_a_published_port_counts() {
        for (line, found) in [
            (r#"  - "${DB_PORT:-5433}:5432""#, Some(("DB_PORT", 5433))),
            ("- 127.0.0.1:${WEB_PORT}:80", Some(("WEB_PORT", 80))),
            ("- '${PORT:-3000}:${PORT:-3000}'", Some(("PORT", 3000))),
            ("- 8080:${INNER_PORT}", None),
            ("- URL=http://${HOST_PORT}:80", None),
            ("- ${DATA}:/data", None),
        ] {
            assert_eq!(published_port(line), found, "{line}");
        }
    }
}
