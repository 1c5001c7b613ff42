//! Tells the user which command installs a missing package on this system.

/// The install command of each package manager, with the values of `ID` in `/etc/os-release` for
/// the systems that use that manager.
const MANAGERS: [(&str, &[&str]); 7] = [
    ("sudo apt-get install", &["debian", "ubuntu"]),
    ("sudo dnf install", &["fedora", "rhel", "centos"]),
    ("sudo pacman -S", &["arch"]),
    ("sudo zypper install", &["suse", "opensuse", "sles"]),
    ("sudo apk add", &["alpine"]),
    ("brew install", &["macos"]),
    ("conda install -c conda-forge", &["windows"]),
];

/// A piece of software that hackbuild needs.
pub struct Package {
    description: &'static str,
    /// The package names for each package manager, in the order of [`MANAGERS`].
    names: [&'static str; MANAGERS.len()],
}

pub const CC: Package = Package {
    description: "gcc or clang, with GMP's headers",
    names: [
        "gcc libc6-dev libgmp-dev",
        "gcc gmp-devel",
        "gcc gmp",
        "gcc gmp-devel",
        "gcc musl-dev gmp-dev",
        // Installing Homebrew already installs Apple's compiler.
        "gcc gmp",
        "m2w64-gcc m2w64-gmp",
    ],
};

pub const GMP: Package = Package {
    description: "GMP with its headers",
    names: [
        "libgmp-dev",
        "gmp-devel",
        "gmp",
        "gmp-devel",
        "gmp-dev",
        // Apple's compiler does not search Homebrew's folders.
        r#"gmp && export CC="cc -I$(brew --prefix)/include -L$(brew --prefix)/lib""#,
        "m2w64-gmp",
    ],
};

pub const Z3: Package = Package {
    description: "z3",
    names: ["z3"; MANAGERS.len()],
};

/// Returns a clause that tells the user how to install `package` on this system.
pub fn install(package: Package) -> String {
    if cfg!(target_os = "linux") {
        for path in ["/etc/os-release", "/usr/lib/os-release"] {
            if let Ok(release) = fs_err::read_to_string(path) {
                return install_on(&release, package);
            }
        }
    }
    install_on(&format!("ID={}", std::env::consts::OS), package)
}

fn install_on(os_release: &str, package: Package) -> String {
    for field in ["ID=", "ID_LIKE="] {
        let Some(systems) = os_release.lines().find_map(|line| line.strip_prefix(field)) else {
            continue;
        };
        for system in systems.split([' ', '"', '\'']) {
            for ((command, users), names) in MANAGERS.iter().zip(package.names) {
                if users.contains(&system) {
                    return format!("install it with `{command} {names}`");
                }
            }
        }
    }
    format!(
        "install {} with your system's package manager",
        package.description
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_fits_the_system() {
        for (release, command) in [
            (
                "VERSION_ID=\"22\"\nID=linuxmint\nID_LIKE=\"ubuntu debian\"",
                "`sudo apt-get install libgmp-dev`",
            ),
            (
                "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"",
                "`sudo dnf install gmp-devel`",
            ),
            ("ID=arch", "`sudo pacman -S gmp`"),
            (
                "ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"",
                "`sudo zypper install gmp-devel`",
            ),
            ("ID=alpine", "`sudo apk add gmp-dev`"),
            ("ID=macos", "`brew install gmp "),
            ("ID=nixos", "your system's package manager"),
        ] {
            let advice = install_on(release, GMP);
            assert!(advice.contains(command), "{advice}");
        }
    }
}
