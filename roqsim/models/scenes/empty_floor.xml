<!-- An open floor with 1 m tiles. It is drawn 200 x 200 m and collides without bounds. -->
<mujoco model="empty_floor">
  <compiler angle="radian"/>
  <statistic center="0 0 0.5" extent="10"/>

  <visual>
    <headlight ambient="0.5 0.5 0.5" diffuse="0.22 0.22 0.22" specular="0 0 0"/>
    <global azimuth="120" elevation="-35"/>
    <map znear="0.002" zfar="20"/>
  </visual>

  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1="0.42 0.6 0.84" rgb2="0.95 0.96 0.98" width="64" height="384"/>
    <texture name="floor" type="2d" builtin="checker" rgb1="0.62 0.64 0.67" rgb2="0.56 0.58 0.62" width="256" height="256"/>
    <material name="floor" texture="floor" texuniform="true" texrepeat="1 1" specular="0" reflectance="0"/>
  </asset>

  <worldbody>
    <light name="key" type="directional" pos="-2.8 -1.8 8" dir="0.35 0.22 -1" diffuse="0.34 0.33 0.31" specular="0.15 0.15 0.15"/>
    <light name="fill" type="directional" pos="0 0 8" dir="-0.7 -0.4 -0.6" diffuse="0.22 0.23 0.25" specular="0 0 0" castshadow="false"/>

    <geom name="floor" type="plane" size="100 100 1" material="floor"/>
  </worldbody>
</mujoco>
