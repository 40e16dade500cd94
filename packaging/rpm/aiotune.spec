Name:           aiotune
Version:        0.1.0
Release:        1%{?dist}
Summary:        Service that finds the best asynchronous I/O settings for a drive
License:        MIT
Group:          System/Monitoring
# scripts/package --rpm makes this from a checkout.
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  cmake >= 3.16
BuildRequires:  python3
BuildRequires:  gcc
BuildRequires:  libaio-devel
BuildRequires:  ninja-build
BuildRequires:  pkgconfig
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libevent_core)
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(liburing)
BuildRequires:  pkgconfig(libutf8proc)
BuildRequires:  pkgconfig(mount)
BuildRequires:  pkgconfig(sqlite3)
BuildRequires:  systemd-rpm-macros
BuildRequires:  xfsprogs-devel
Requires:       diffutils
Requires(post): systemd
%{?systemd_requires}

%description
aiotune measures a mounted drive for about 20 seconds, and recommends the
block size, queue depth and number of threads for DeepSpeed's NVMe offload
and other users of direct I/O. It keeps the answer, and serves it to people,
scripts and configuration management on a Unix socket.

%prep
%setup -q

%build
%set_build_flags
cmake -S . -B build -G Ninja -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_SBINDIR=%{_sbindir} -DAIOTUNE_UNIT_DIR=%{_unitdir} \
    -DAIOTUNE_ZSH_DIR=%{_datadir}/zsh/site-functions
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
gzip -9n %{buildroot}%{_mandir}/man?/*
install -D -m 644 packaging/rpm/aiotune.preset %{buildroot}%{_presetdir}/80-aiotune.preset

%check
# The test suite needs root and more packages: see scripts/test.
build/aiotuned --config etc/aiotune.conf --check-config

%post
# No file of the package belongs to its users, so they are not needed earlier.
systemd-sysusers %{_sysusersdir}/aiotune.conf || :
%systemd_post aiotuned.socket aiotune-ready.target aiotune-check.timer
# Tuning waits for the next boot, so that an installation never waits for a sweep.
if [ -d /run/systemd/system ]; then
    systemd-tmpfiles --create %{_tmpfilesdir}/aiotune.conf || :
    systemctl daemon-reload || :
    if [ "$1" -eq 1 ] && systemctl --quiet is-enabled aiotuned.socket; then
        systemctl start aiotuned.socket || :
    fi
fi

%preun
%systemd_preun aiotuned.socket aiotuned.service aiotune-ready.target aiotune-autotune.service aiotune-check.timer

%postun
%systemd_postun_with_restart aiotuned.service
# While the socket is there, tunectl takes the service for installed.
if [ "$1" -eq 0 ] && [ -S /run/aiotune/aiotune.sock ]; then
    unlink /run/aiotune/aiotune.sock
fi

%files
%license LICENSE
%doc %{_datadir}/doc/aiotune
%dir %{_sysconfdir}/aiotune
%dir %{_sysconfdir}/aiotune/aiotune.conf.d
%config(noreplace) %{_sysconfdir}/aiotune/aiotune.conf
%{_bindir}/tunectl
%{_sbindir}/aiotuned
%{_datadir}/aiotune
%{_datadir}/bash-completion/completions/tunectl
%{_datadir}/zsh/site-functions/_tunectl
%{_mandir}/man1/tunectl.1*
%{_mandir}/man5/aiotune.conf.5*
%{_mandir}/man8/aiotuned.8*
%{_presetdir}/80-aiotune.preset
%{_sysusersdir}/aiotune.conf
%{_tmpfilesdir}/aiotune.conf
%{_unitdir}/aiotune*

%changelog
* Sat Dec 26 2026 The aiotune project <aiotune@aiotune.invalid> - 0.1.0-1
- Version 0.1.0.
