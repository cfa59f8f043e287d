# Installs Towline for this user, then runs `towline ARGS`. The hub fills in the three values below.
# It uses the curl.exe and tar.exe that come with Windows 10 and later.
$feed = '@FEED@'
$selfSigned = '@SELF_SIGNED@'
$releases = '@RELEASES@'

$ErrorActionPreference = 'Stop'
$root = if ($env:TOWLINE_HOME) { $env:TOWLINE_HOME } else { Join-Path $HOME '.towline' }
$towline = Join-Path $root 'bin\towline.cmd'

function Test-Whole($archive, $sha256) {
  (Test-Path -LiteralPath $archive) -and (Get-FileHash -LiteralPath $archive -Algorithm SHA256).Hash -eq $sha256
}

function Receive-Archive($name, $size, $archive) {
  $options = @('-fgL', '--retry', '3', '--max-filesize', $size, '-C', '-', '--progress-bar', '-o', $archive)
  # No authority knows a hub's own certificate. The hash vouches for the archive.
  if ($selfSigned -eq 'yes') { $options += '-k' }
  & curl.exe @options "$feed/$name"
}

function Install-Release {
  $platform = if ($env:PROCESSOR_ARCHITECTURE -eq 'ARM64') { 'win32-arm64' } else { 'win32-x64' }
  $release = $releases -split '\r?\n' | Where-Object { $_.StartsWith("$platform ") } | Select-Object -First 1
  if (-not $release) { throw "This hub has no release for $platform. Install Towline with npm instead." }
  $null, $name, $size, $sha256 = $release -split ' '
  $downloads = [IO.Directory]::CreateDirectory((Join-Path $root 'program\downloads')).FullName
  $archive = Join-Path $downloads "$name.unverified"

  $cutShort = 'The download failed. Run this again to resume it.'
  # What an earlier run left is given up when the server refuses to resume it, or it ends as another file.
  if ((Test-Path -LiteralPath $archive) -and -not (Test-Whole $archive $sha256)) {
    Receive-Archive $name $size $archive
    if ($LASTEXITCODE -notin 0, 22, 33, 63) { throw $cutShort }
    if (-not (Test-Whole $archive $sha256)) { Remove-Item -LiteralPath $archive }
  }
  if (-not (Test-Path -LiteralPath $archive)) {
    Receive-Archive $name $size $archive
    if ($LASTEXITCODE) { throw $cutShort }
  }
  if (-not (Test-Whole $archive $sha256)) {
    Remove-Item -LiteralPath $archive
    throw 'The download does not have the expected SHA-256, so nothing was installed.'
  }

  $unpacked = [IO.Directory]::CreateDirectory((Join-Path $downloads "unpacked.$PID")).FullName
  try {
    & "$env:SystemRoot\System32\tar.exe" -xzf $archive -C $unpacked
    if ($LASTEXITCODE) { throw 'The download could not be unpacked.' }
    $node = Join-Path $unpacked 'towline\node.exe'
    $program = Join-Path $unpacked 'towline\cli-main.cjs'
    & $node $program version | Out-Null
    if ($LASTEXITCODE) { throw 'This release does not run on this computer. Install Towline with npm instead.' }
    & $node $program install
    if ($LASTEXITCODE) { throw 'Towline was not installed.' }
    Remove-Item -LiteralPath $archive
  } finally {
    Remove-Item -LiteralPath $unpacked -Recurse -Force
  }
}

$identity = [Security.Principal.WindowsPrincipal][Security.Principal.WindowsIdentity]::GetCurrent()
$allowed = $args -contains '--allow-root' -or $env:TOWLINE_ALLOW_ROOT -eq '1'
if ($identity.IsInRole([Security.Principal.WindowsBuiltInRole]::Administrator) -and -not $allowed) {
  throw 'The agent does not run as an administrator. Run this in a window that is not elevated.'
}

# An installed program updates itself in setup, if it knows that command.
$ready = $args.Count -ge 2 -and (Test-Path -LiteralPath $towline)
if ($ready) {
  & $towline $args[0] $args[1] --help | Out-Null
  $ready = $LASTEXITCODE -eq 0
}
if (-not $ready) { Install-Release }
if ($args.Count) { & $towline @args }
