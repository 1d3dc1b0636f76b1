<!-- A generic base on four mecanum wheels, 0.7 x 0.5 m and 30 kg. All figures are assumed:
     wheel radius 0.075, wheel separation 0.44, axis separation 0.46.
     Each wheel collides as a flattened sphere, and omni_drive lets it grip only along the roller that is
     on the ground. The rollers that are drawn do not turn. -->
<mujoco model="omni_base">
  <compiler angle="radian"/>

  <default>
    <default class="visual">
      <geom type="box" group="2" contype="0" conaffinity="0" mass="0" material="charcoal"/>
      <default class="wheel">
        <geom type="cylinder" size="0.056 0.02" zaxis="0 1 0" material="aluminium"/>
        <joint axis="0 1 0" armature="0.01"/>
        <velocity kv="20" forcerange="-5 5"/>
      </default>
      <default class="roller">
        <geom type="ellipsoid" size="0.016 0.016 0.037" pos="0 0 0.059" material="rubber"/>
      </default>
    </default>
    <default class="collision">
      <geom group="3" mass="0"/>
      <!-- No conaffinity: a wheel meets everything except another wheel. -->
      <default class="tyre">
        <geom type="ellipsoid" size="0.075 0.025 0.075" conaffinity="0"/>
      </default>
    </default>
    <default class="frame">
      <site group="4" size="0.005"/>
    </default>
  </default>

  <asset>
    <material name="white" rgba="0.92 0.93 0.95 1" specular="0.4"/>
    <material name="charcoal" rgba="0.2 0.21 0.24 1" specular="0.3"/>
    <material name="rubber" rgba="0.1 0.1 0.11 1" specular="0.2"/>
    <material name="aluminium" rgba="0.7 0.72 0.76 1" specular="0.7"/>
    <material name="light" rgba="0.1 0.65 0.9 1" emission="0.6"/>
  </asset>

  <worldbody>
    <body name="base_link">
      <freejoint name="base_free"/>
      <inertial pos="0 0 0.13" mass="26" diaginertia="0.55 1.05 1.45"/>

      <geom name="hull" class="collision" type="box" size="0.35 0.25 0.11" pos="0 0 0.14"/>
      <geom name="lidar_head" class="collision" type="cylinder" size="0.04 0.03" pos="0.27 0 0.28"/>

      <!-- Chassis, body, light strip, deck, headlight and lidar -->
      <geom class="visual" size="0.345 0.185 0.065" pos="0 0 0.1"/>
      <geom class="visual" size="0.135 0.245 0.06" pos="0 0 0.1"/>
      <geom class="visual" size="0.35 0.25 0.038" pos="0 0 0.206" material="white"/>
      <geom class="visual" size="0.347 0.247 0.005" pos="0 0 0.163" material="light"/>
      <geom class="visual" size="0.27 0.22 0.003" pos="-0.055 0 0.247"/>
      <geom class="visual" size="0.002 0.12 0.012" pos="0.349 0 0.206" material="rubber"/>
      <geom class="visual" type="cylinder" size="0.04 0.014" pos="0.27 0 0.258" material="aluminium"/>
      <geom class="visual" type="cylinder" size="0.035 0.019" pos="0.27 0 0.291" material="rubber"/>

      <site name="base_footprint" class="frame"/>
      <site name="lidar" class="frame" pos="0.27 0 0.29"/>
      <site name="imu_link" class="frame" pos="0 0 0.13"/>

      <body name="front_left_wheel" pos="0.23 0.22 0.075">
        <joint name="front_left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="1" diaginertia="0.0016 0.0028 0.0016"/>
        <geom name="front_left_wheel" class="tyre"/>
        <geom class="wheel"/>
        <replicate count="8" euler="0 0.7854 0">
          <geom class="roller" zaxis="1 1 0"/>
        </replicate>
      </body>
      <body name="front_right_wheel" pos="0.23 -0.22 0.075">
        <joint name="front_right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="1" diaginertia="0.0016 0.0028 0.0016"/>
        <geom name="front_right_wheel" class="tyre"/>
        <geom class="wheel"/>
        <replicate count="8" euler="0 0.7854 0">
          <geom class="roller" zaxis="1 -1 0"/>
        </replicate>
      </body>
      <body name="rear_left_wheel" pos="-0.23 0.22 0.075">
        <joint name="rear_left_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="1" diaginertia="0.0016 0.0028 0.0016"/>
        <geom name="rear_left_wheel" class="tyre"/>
        <geom class="wheel"/>
        <replicate count="8" euler="0 0.7854 0">
          <geom class="roller" zaxis="1 -1 0"/>
        </replicate>
      </body>
      <body name="rear_right_wheel" pos="-0.23 -0.22 0.075">
        <joint name="rear_right_wheel_joint" class="wheel"/>
        <inertial pos="0 0 0" mass="1" diaginertia="0.0016 0.0028 0.0016"/>
        <geom name="rear_right_wheel" class="tyre"/>
        <geom class="wheel"/>
        <replicate count="8" euler="0 0.7854 0">
          <geom class="roller" zaxis="1 1 0"/>
        </replicate>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity name="front_left_wheel_motor" class="wheel" joint="front_left_wheel_joint"/>
    <velocity name="front_right_wheel_motor" class="wheel" joint="front_right_wheel_joint"/>
    <velocity name="rear_left_wheel_motor" class="wheel" joint="rear_left_wheel_joint"/>
    <velocity name="rear_right_wheel_motor" class="wheel" joint="rear_right_wheel_joint"/>
  </actuator>

  <custom>
    <numeric name="front_left_wheel_motor:motor" data="1"/>
    <numeric name="front_right_wheel_motor:motor" data="1"/>
    <numeric name="rear_left_wheel_motor:motor" data="1"/>
    <numeric name="rear_right_wheel_motor:motor" data="1"/>
  </custom>
</mujoco>
