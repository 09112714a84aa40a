//! Generated files of every syntax: installing and uninstalling keeps the rest.

use fastrand::Rng;

use super::*;

#[test]
fn install_then_uninstall_keeps_the_rest() {
    let mut rng = Rng::with_seed(4);
    for host in HOSTS.iter().cycle().take(240) {
        let mut writer = Writer { rng: rng.fork(), names: 0 };
        let text = match host.syntax {
            Syntax::Json => writer.json(host.shape.section),
            Syntax::Toml => writer.toml(),
            Syntax::Yaml => writer.yaml(&host.shape),
        };
        let text = if rng.bool() { text.replace('\n', "\r\n") } else { text };
        let mut rig = Rig::with(host.id, &text);
        let awkward = ["C:\\Users\\Zoë", "\"", "'", " #", ": ", ", ", "}", "\n", "*", "😀", "\t"];
        let sheet: String = (0..4).map(|_| rng.choice(awkward).unwrap()).collect();
        rig.launch.flags = vec![("--sheet".into(), sheet)];
        rig.check_round_trip();
    }
}

struct Writer {
    rng: Rng,
    names: u32,
}

impl Writer {
    /// Up to three of `pieces`, with a new name for each `@`.
    fn some(&mut self, pieces: &[&str]) -> String {
        let text: String = (0..self.rng.usize(..4)).map(|_| self.one(pieces)).collect();
        let name = |part| {
            self.names += 1;
            format!("n{}x{part}", self.names)
        };
        let mut parts = text.split('@');
        let first = parts.next().unwrap().to_owned();
        first + &parts.map(name).collect::<String>()
    }

    fn one<'a>(&mut self, pieces: &[&'a str]) -> &'a str {
        self.rng.choice(pieces).unwrap()
    }

    fn json(&mut self, section: &str) -> String {
        let pieces =
            ["\"@\": {\"command\": \"@\"},", "\n  \"@\": [1, {}], // @\n", "/* @ */", "\n\n"];
        let [before, servers, after] = [(); 3].map(|()| self.some(&pieces));
        let last = self.one(&["", "\"last\": {}", "\"last\": {} // end\n"]);
        let section = format!("\"{section}\": {{{servers}{last}}},");
        format!("{{{before}{}{after}}}\n", self.one(&[&section, &section, ""]))
    }

    fn toml(&mut self) -> String {
        let top = self.some(&["@ = 1 # @\n", "# @\n", "\n", "@.@ = { a = ['@'] }\n"]);
        let tables =
            ["[mcp_servers.@]\ncommand = '@' # @\n", "\n# @\n[@]\n", "[[@]]\n@ = 1\n", "# @\n"];
        format!("{top}{}{}", self.some(&tables), self.some(&tables))
    }

    fn yaml(&mut self, shape: &Shape) -> String {
        let others = ["@: 1 # @\n", "# @\n", "\n", "@:\n- @\n", "@: |\n  @\n", "@: {a: [@]}\n"];
        let servers: &[&str] = match shape.is_list {
            true => &["_- name: @\n_  args:\n_  - @ # @\n", "_- {name: @}\n", "_# @\n", "\n"],
            false => {
                &["_@:\n__cmd: @ # @\n", "_@: {cmd: @}\n", "_@:\n__a: |\n___@\n", "_# @\n", "\n"]
            }
        };
        let indent = self.one(&["  ", "    ", if shape.is_list { "" } else { " " }]);
        let section = format!("{}:\n{}", shape.section, self.some(servers).replace('_', indent));
        let section = self.one(&[&section, &section, &section, ""]);
        format!("name: a\n{}{section}{}", self.some(&others), self.some(&others))
    }
}
